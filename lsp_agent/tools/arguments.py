"""A call's arguments, from the JSON that the model wrote to a checked value."""

import json
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator
from pydantic_core import ErrorDetails

from lsp_agent.core.errors import ToolError
from lsp_agent.core.messages import ToolCall

_MAX_PROBLEMS = 5


class Arguments(BaseModel):
    # An unknown argument is refused: passing over it would do something other than what was asked.
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _tidied(cls, given: Any) -> Any:
        given = decoded(given)
        if not isinstance(given, dict):
            raise ValueError("expected an object")
        return cls.reshaped({name: value for name, value in given.items() if value is not None})

    @classmethod
    def reshaped(cls, given: dict[str, Any]) -> dict[str, Any]:
        """Where a tool turns another shape with one clear meaning into its own."""
        return given


Parsed = TypeVar("Parsed", bound=Arguments)


def parse(model: type[Parsed], call: ToolCall) -> Parsed:
    try:
        given = _load(call.arguments.strip() or "{}")
    except ValueError as error:
        message = f"The arguments are not valid JSON: {error}."
        raise ToolError("invalid_json", message, "Send the call again, as one JSON object.") from error
    try:
        return model.model_validate(given)
    except ValidationError as error:
        problems = "; ".join(map(_problem, error.errors()[:_MAX_PROBLEMS]))
        suggestion = f"Follow the schema of {call.name}, which takes: {', '.join(model.model_fields)}."
        raise ToolError("invalid_arguments", f"{problems}.", suggestion) from error


def decoded(value: Any) -> Any:
    """A list or an object, also when it was sent as a string of JSON."""
    try:
        return _load(value) if isinstance(value, str) else value
    except ValueError as error:
        raise ValueError(f"expected a list or an object, not a string ({error})") from error


def _load(text: str) -> Any:
    try:
        value = json.loads(text, strict=False)  # lets a string hold raw line breaks and tabs
        json.dumps(value, ensure_ascii=False).encode()
    except RecursionError as error:
        raise ValueError("nested too deeply") from error
    except UnicodeEncodeError as error:
        raise ValueError("a \\u escape is half of a surrogate pair") from error
    return value


def _problem(error: ErrorDetails) -> str:
    place = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in error["loc"])
    plainer = {"extra_forbidden": "no such argument", "missing": "missing"}
    message = plainer.get(error["type"], error["msg"].removeprefix("Value error, "))
    return f"{place.removeprefix('.') or 'arguments'}: {message}"
