"""The target and the judge, as users write them."""

from typing import Annotated, ClassVar, Self

from pydantic import AfterValidator, Field, model_validator

from evaldesk.suite.validation import Many, Spec, Text


def _function_reference(text: str) -> str:
    module, _, function = text.rpartition(":")
    if not module or not function.replace(".", "_").isidentifier():
        raise ValueError(f'"{text}" must name a file or module and a function, as in agent.py:answer.')
    return text


Function = Annotated[str, AfterValidator(_function_reference)]


class ModelSpec(Spec):
    model: Text
    base_url: str | None = None
    max_tokens: int = Field(4096, gt=0)


class ModelTargetSpec(ModelSpec):
    system: Text | None = None


class _OneKind(Spec):
    KINDS: ClassVar[tuple[str, ...]]

    timeout: float = Field(120, gt=0)
    """Seconds for one answer."""
    sources: Many[str] = []
    """Globs of further files whose edits count as changes."""

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if sum(getattr(self, kind) is not None for kind in self.KINDS) != 1:
            raise ValueError(f"give exactly one of {', '.join(self.KINDS)}.")
        return self

    @property
    def kind(self) -> str:
        return next(kind for kind in self.KINDS if getattr(self, kind) is not None)


class TargetSpec(_OneKind):
    KINDS = ("python", "anthropic", "recorded")

    python: Function | None = None
    anthropic: ModelTargetSpec | None = None
    recorded: str | None = None


class JudgeSpec(_OneKind):
    KINDS = ("python", "anthropic")

    python: Function | None = None
    anthropic: ModelSpec | None = None
    name: Text | None = None
    """What screens and reports call the judge."""

    @property
    def title(self) -> str:
        chosen = getattr(self, self.kind)
        return self.name or (chosen if isinstance(chosen, str) else chosen.model)
