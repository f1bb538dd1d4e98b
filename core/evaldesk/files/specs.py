"""The base of every model that users write, and its errors as sentences."""

from typing import Annotated, Any, Self, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError, model_validator

from evaldesk.files.locations import Where
from evaldesk.records.errors import EvaldeskError
from evaldesk.records.text import clip, suggestion
from evaldesk.records.values import Json, as_text, encodable

T = TypeVar("T")


class BadKey(ValueError):
    """A problem that belongs on one key's line."""

    def __init__(self, key: str, message: str) -> None:
        super().__init__(message)
        self.key = key


class Spec(BaseModel):
    model_config = ConfigDict(defer_build=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, data: Any) -> Any:
        data = cls.expand(data)
        if isinstance(data, dict):
            fields = cls.__pydantic_fields__
            if not data.keys() <= fields.keys():
                key = next(str(key) for key in data if key not in fields)
                raise BadKey(key, f'unknown key "{clip(key)}". {suggestion(key[:80].lower(), fields)}')
        return data

    @classmethod
    def expand(cls, data: Any) -> Any:
        """Turn shorthands and other spellings into the model's own keys."""
        return data

    @classmethod
    def read(cls, data: Json, where: Where) -> Self:
        try:
            return cls.model_validate(data)
        except ValidationError as error:
            raise explain(error, where) from None
        except UnicodeEncodeError as error:  # pydantic cannot carry a message that quotes half a surrogate pair
            raise EvaldeskError(f"{where([])}: {encodable(error.object)}") from None

    def written(self) -> dict[str, Json]:
        """The settings that differ from their defaults, so that a new option changes no fingerprint."""
        return self.model_dump(mode="json", exclude_defaults=True)


def explain(error: ValidationError, where: Where) -> EvaldeskError:
    first = error.errors()[0]
    location, cause = list(first["loc"]), first.get("ctx", {}).get("error")
    key = next((step for step in reversed(location) if isinstance(step, str)), "it").replace("[key]", "a key here")
    if isinstance(cause, BadKey):
        location.append(cause.key)
    if isinstance(cause, ValueError):
        problem = str(cause)
    elif first["type"] == "missing":
        problem = f'"{key}" is missing.'
    else:
        wanted = "should be a mapping of keys to values" if first["type"] == "model_type" else first["msg"]
        wanted = wanted.partition(", unable to")[0].removeprefix("String ").removeprefix("List ")
        problem = f"{key} {wanted.removeprefix('Input ')}, not {clip(as_text(first['input'])) or 'empty'}."
    return EvaldeskError(f"{where(location)}: {problem}")


def _as_list(value: Any) -> Any:
    if isinstance(value, list):
        return value
    return [] if value is None else [value]


Text = Annotated[str, BeforeValidator(lambda value: as_text(value) if isinstance(value, int | float) else value)]
Many = Annotated[list[T], BeforeValidator(_as_list)]
"""A list, where a single item may stand alone."""
