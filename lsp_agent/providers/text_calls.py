"""Tool calls that a local model wrote as text, because its server did not parse them.

Only calls to offered tools count, and only as the whole reply, or in tags on its last lines.
Prose around anything else may be quoting it.
"""

import json
import re
from collections.abc import Sequence

from lsp_agent.core.messages import Json, ToolSpec
from lsp_agent.providers.history import json_object

_FENCED = re.compile(r"```(?:json|xml|tool_call)?\n(.*)\n```", re.DOTALL)
_WRAPPED = re.compile(r"\s*<tool_call>(.*?)</tool_call>\s*", re.DOTALL)
_FUNCTION = re.compile(r"\s*<function=([\w.-]+)>(.*?)</function>\s*", re.DOTALL)
_FIRST_TAG = re.compile(r"^(?:<tool_call>|<function=)", re.MULTILINE)
# Qwen often forgets the opening <tool_call>, which is why its server did not see the call.
_LOOSE_FUNCTION = re.compile(
    r"\s*(?:<tool_call>\s*)?(<function=.*?</function>)\s*(?:</tool_call>\s*)?", re.DOTALL
)
# One line break on each side of a value belongs to the tags.
_PARAMETER = re.compile(r"\s*<parameter=([\w.-]+)>\n?(.*?)\n?</parameter>\s*", re.DOTALL)


def split_off_calls(text: str, tools: Sequence[ToolSpec]) -> tuple[str, list[tuple[str, str]]]:
    """The prose, and the calls that were written after it."""
    if calls := _only_calls(text, tools):
        return "", calls
    if tag := _FIRST_TAG.search(text):
        prose = text[: tag.start()]
        if prose.count("```") % 2 == 0 and (calls := _only_calls(text[tag.start() :], tools)):
            return prose.rstrip(), calls
    return text, []


def _only_calls(text: str, tools: Sequence[ToolSpec]) -> list[tuple[str, str]]:
    """The name and the JSON arguments of each call, or nothing if any of the text is something else."""
    schemas = {tool.name: tool.parameters for tool in tools}
    text = text.strip()
    if fenced := _FENCED.fullmatch(text):
        text = fenced[1]
    parts = [match[1] for match in _tiles(_LOOSE_FUNCTION, text) or _tiles(_WRAPPED, text)]
    calls = []
    for part in parts or [text]:
        match _function_call(part, schemas) or _json_call(part):
            case (name, arguments) if name in schemas:
                calls.append((name, json.dumps(arguments, ensure_ascii=False)))
            case _:
                return []
    return calls


def _tiles(pattern: re.Pattern[str], text: str) -> list[re.Match[str]]:
    """Matches that cover the whole text, one after another, or none."""
    matches = []
    position = 0
    while match := pattern.match(text, position):
        matches.append(match)
        position = match.end()
    return matches if position == len(text) else []


def _json_call(text: str) -> tuple[str, Json] | None:
    match json_object(text):
        case {"name": str(name), "arguments": given, **rest} | {
            "name": str(name),
            "parameters": given,
            **rest,
        }:
            arguments = json_object(given) if isinstance(given, str) else given
            # Anything more, such as a description, makes it a tool's definition or plain data.
            if isinstance(arguments, dict) and rest.keys() <= {"id", "type"}:
                return name, arguments
    return None


def _function_call(text: str, schemas: dict[str, Json]) -> tuple[str, Json] | None:
    functions = _tiles(_FUNCTION, text)
    if len(functions) != 1:
        return None
    name, body = functions[0].groups()
    if parameters := _tiles(_PARAMETER, body):
        properties = schemas.get(name, {}).get("properties", {})
        return name, {match[1]: _typed(match[2], properties.get(match[1], {})) for match in parameters}
    arguments = json_object(body) if body.strip() else {}
    return None if arguments is None else (name, arguments)


def _typed(value: str, schema: Json) -> object:
    """The tags carry no types, so the tool's schema says whether `1` is a number or a string."""
    if any("string" in option.get("type", ()) for option in schema.get("anyOf", [schema])):
        return value
    parsed = json_object(f'{{"value": {value}}}')
    return value if parsed is None else parsed["value"]
