"""The target that a suite asks for."""

from evaldesk.providers.chat import Chat
from evaldesk.providers.variables import Variables
from evaldesk.suite.targets import Prompted, TargetSpec
from evaldesk.targets.base import Target
from evaldesk.targets.command import CommandTarget
from evaldesk.targets.http import HttpTarget
from evaldesk.targets.model import ModelTarget
from evaldesk.targets.python import PythonTarget
from evaldesk.targets.recorded import RecordedTarget
from evaldesk.workers.pool import FunctionPool
from evaldesk.workers.workplace import Workplace


def make_target(spec: TargetSpec, place: Workplace, chat: Chat | None) -> Target:
    """`chat` is the way to the spec's model, if it has one."""
    if spec.python:
        return PythonTarget(FunctionPool(spec.python, place, spec.timeout), spec.isolate)
    if spec.command:
        return CommandTarget(spec.command, place.folder, spec.timeout)
    if spec.http:
        return HttpTarget(spec.http, spec.timeout, Variables(spec.dotenv()))
    if spec.recorded is not None:
        return RecordedTarget(place.folder / spec.recorded)
    assert chat and isinstance(spec.model, Prompted)
    return ModelTarget(spec.model, chat, place, spec.timeout)
