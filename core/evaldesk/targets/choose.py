"""The target that a suite asks for."""

from evaldesk.providers.claude import Claude
from evaldesk.suite.targets import TargetSpec
from evaldesk.targets.base import Target
from evaldesk.targets.model import ModelTarget
from evaldesk.targets.python import PythonTarget
from evaldesk.targets.recorded import RecordedTarget
from evaldesk.workers.pool import FunctionPool, Workplace


def make_target(spec: TargetSpec, place: Workplace) -> Target:
    if spec.python:
        return PythonTarget(FunctionPool(spec.python, place, spec.timeout))
    if spec.anthropic:
        return ModelTarget(spec.anthropic, Claude(spec.anthropic.model_dump(), spec.timeout))
    assert spec.recorded
    return RecordedTarget(place.folder / spec.recorded)
