"""Our messages to JSON and back."""

import dataclasses
import re
from functools import cache
from typing import Any, TypeVar

from cattrs import BaseValidationError, transform_error
from lsprotocol import converters

from lsp_agent.core.errors import UserError
from lsp_agent.core.text import well_formed

Message = TypeVar("Message")
_CONVERTER = converters.get_converter()


@cache
def camel_case(name: str) -> str:
    return re.sub("_(.)", lambda found: found[1].upper(), name)


def snake_case(name: str) -> str:
    return re.sub("[A-Z]", lambda found: f"_{found[0].lower()}", name)


def to_json(value: Any) -> Any:
    if dataclasses.is_dataclass(value):
        return {
            camel_case(field.name): to_json(getattr(value, field.name)) for field in dataclasses.fields(value)
        }
    if isinstance(value, tuple | list):
        return [to_json(item) for item in value]
    return well_formed(value) if isinstance(value, str) else value


def from_json(what: str, value: Any, kind: type[Message]) -> Message:
    """Only the outer names are converted: ours below them are single words, and LSP's have hooks."""
    if isinstance(value, dict):
        value = {snake_case(name): v for name, v in value.items()}
    try:
        return _CONVERTER.structure(value or {}, kind)  # Lua has one empty table for both lists and objects
    except (BaseValidationError, TypeError) as error:
        raise UserError(f"{what} has a wrong argument: {transform_error(error)[0]}.") from error
