"""Merges the layers of settings into one frozen value, and explains a wrong one in a line."""

import difflib
import os
import re
import tomllib
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_args

from pydantic import ValidationError

from lsp_agent.config import trust
from lsp_agent.config.claude_rules import claude_rules
from lsp_agent.config.endpoints import is_a_safe_choice, provider_name
from lsp_agent.config.home import PROJECT_FILE, Home
from lsp_agent.config.settings import Settings, Table
from lsp_agent.config.trust import PROGRAMS
from lsp_agent.core.errors import UserError
from lsp_agent.core.messages import Json

_NEED_TRUST = (
    "providers",
    "checkers",
    "packages",
    "python",
    "models",
    "guidance_folders",
    "sandbox",
    "tests",
    "mode",
    "mcp",
    "search_url",
)
_LIMITS = ("max_steps", "max_retries", "context_tokens", "first_request_tokens")
_PLAINER = {
    "tuple_type": "It is a list, in square brackets",
    **dict.fromkeys(("model_type", "dict_type"), "It is a table"),
}


@dataclass(frozen=True)
class Programs:
    """The project's own programs, a line for each, held against what the user has trusted."""

    wanted: Sequence[str] = ()
    allowed: Sequence[str] = ()
    allows_checkers: bool = True  # and formatters, all of them
    has_changed: bool = False  # a hook or a server of the root is new, so the root's trust has lapsed


@dataclass(frozen=True)
class Loaded:
    settings: Settings
    files: tuple[Path, ...]  # those that exist, weakest first
    needs_trust: Json  # the project's settings that could run a program, redirect a key or raise the bill
    untrusted: Json  # the part of that which is ignored
    trusted: bool  # checkers and formatters may run the project's own programs and code
    programs: Sequence[str]  # those of the project's own that may run

    @property
    def warning(self) -> str | None:
        if not self.untrusted:
            return None
        keys = ", ".join(key for key in self.untrusted if key != PROGRAMS)
        ignored = [f"{keys} in {PROJECT_FILE}"] if keys else []
        if PROGRAMS in self.untrusted:
            ignored.append("the project's own programs")
        what = " and ".join(ignored)
        return f"Ignored until you run `lsp-agent trust` here: {what}."


def load(
    home: Home,
    root: Path,
    editor: Mapping[str, Any],
    flags: Mapping[str, Any],
    find_programs: Callable[[Settings, trust.Record | None], Programs] = lambda *_: Programs(),
    members: Sequence[Path] = (),
) -> Loaded:
    """`find_programs` is given the root's record of trust, if the settings are still those that it names."""
    user_file, project_file = home.settings / "config.toml", root / PROJECT_FILE
    user = _read(user_file)
    project = _read(project_file)
    needs_trust = {key: project[key] for key in _NEED_TRUST if key in project}
    if len({provider_name(layer["model"]) for layer in (user, project) if layer.get("model")}) > 1:
        needs_trust["model"] = project["model"]  # the code would go to someone else
    users = Settings.model_validate(user)
    if project.get("max_cost", 0) > users.max_cost:
        needs_trust["max_cost"] = project["max_cost"]
    rules = project.get("permissions", {})
    if rules.get("allow"):
        needs_trust["permissions"] = {"allow": rules["allow"]}
    record = trust.read(home, root)
    # A project that is trusted at all may loosen these, so a change to them does not end its trust.
    loosened = {key: value for key, value in _loosened(project, users).items() if key not in needs_trust}
    if record and _without(record.settings, {*_LIMITS, "model"} - needs_trust.keys()) != needs_trust:
        record = None
    needs_trust |= loosened
    programs = find_programs(Settings.model_validate(_overlaid(user, project)), record)
    untrusted = {} if record and not programs.has_changed else dict(needs_trust)
    trusted = programs.allows_checkers and not untrusted and bool(record or programs.allowed)
    claude = claude_rules(root, members)
    layers = (
        user,
        _harmless(project, untrusted) if untrusted else project,
        {"permissions": {"deny": claude.deny, "ask": claude.ask}},
        _checked(editor, "The editor's settings"),
        *(
            _checked({key: _variable_value(value)}, variable)
            for key in Settings.model_fields
            if (value := os.environ.get(variable := f"LSP_AGENT_{key.upper()}"))
        ),
        *(_checked({key: value}, f"--{key.replace('_', '-')}") for key, value in flags.items()),
    )
    merged: Json = {}
    for layer in layers:
        merged = _overlaid(merged, layer)
    files = tuple(file for file in (user_file, project_file) if file.is_file())
    if programs.wanted:
        needs_trust[PROGRAMS] = list(programs.wanted)
    if refused := [line for line in programs.wanted if line not in programs.allowed]:
        untrusted[PROGRAMS] = refused
    return Loaded(Settings.model_validate(merged), files, needs_trust, untrusted, trusted, programs.allowed)


def _loosened(project: Json, users: Settings) -> Json:
    """The limits that a project raises, and a model that would lift `max_cost` or change the provider."""
    raised = {key: project[key] for key in _LIMITS if project.get(key, 0) > getattr(users, key)}
    model = project.get("model")
    return raised | {"model": model} if model and not is_a_safe_choice(model, users) else raised


def _without(settings: Json, keys: set[str]) -> Json:
    return {key: value for key, value in settings.items() if key not in keys}


def _variable_value(text: str) -> object:
    """A list or a table is written as in the file. What is neither is left for validation to explain."""
    with suppress(tomllib.TOMLDecodeError):
        if text.startswith(("[", "{")):
            return tomllib.loads(f"value = {text}")["value"]
    return text


def _harmless(project: Json, needs_trust: Json) -> Json:
    narrowing = {name: rules for name, rules in project.get("permissions", {}).items() if name != "allow"}
    return {key: value for key, value in project.items() if key not in needs_trust} | {
        "permissions": narrowing
    }


def _read(file: Path) -> Json:
    try:
        text = file.read_text(encoding="utf-8-sig")
        return _checked(tomllib.loads(text), str(file))
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except UnicodeDecodeError as error:
        raise UserError(f"{file}: not UTF-8 text. Save it as UTF-8.") from error
    except tomllib.TOMLDecodeError as error:
        raise UserError(f"{file}: {error}{_lookalike(text, str(error))}") from error
    except (ValueError, RecursionError, OSError) as error:
        raise UserError(f"{file}: {error}") from error


def _lookalike(text: str, message: str) -> str:
    """Text pasted from a page has spaces and quotes that look right and are not."""
    place = re.search(r"line (\d+), column (\d+)", message)
    found = text.split("\n")[int(place[1]) - 1][int(place[2]) - 1 :][:1] if place else ""
    return "" if found.isascii() else f": that is a {unicodedata.name(found, 'special character').lower()}."


def _checked(layer: Mapping[str, Any], origin: str) -> Json:
    """Each layer is validated alone, so that the message can say where the mistake is."""
    try:
        return Settings.model_validate(layer).model_dump(mode="json", exclude_unset=True, exclude_none=True)
    except ValidationError as errors:
        error = min(errors.errors(), key=lambda error: error["type"] != "extra_forbidden")
        steps = [str(step) for step in error["loc"]]
        key = ".".join(steps)
        if error["type"] == "missing":
            raise UserError(f"{origin}: {key} is missing.") from errors
        if error["type"] != "extra_forbidden":
            why = _PLAINER.get(error["type"], error["msg"].removeprefix("Value error, "))
            raise UserError(
                f"{origin}: {key} cannot be {error['input']!r}. {why[0].upper()}{why[1:]}."
            ) from errors
        raise UserError(f"{origin}: there is no setting {key}. The nearest is {_nearest(steps)}.") from errors


def _nearest(steps: list[str]) -> str:
    *tables, name = steps
    if tables and name in Settings.model_fields:
        return f"{name}, which goes above the first [table]"
    homes = (table for table in Settings.model_fields if name in _table_at([table]).model_fields)
    if home := not tables and next(homes, None):
        is_named = isinstance(Settings.model_fields[home].default, dict)
        return f"{home}.NAME.{name}" if is_named else f"{home}.{name}"
    return difflib.get_close_matches(name, _table_at(tables).model_fields, n=1, cutoff=0)[0]


def _table_at(steps: list[str]) -> type[Table]:
    table: type[Table] = Settings
    for step in steps:
        if field := table.model_fields.get(step):
            inner = (
                kind for kind in (field.annotation, *get_args(field.annotation)) if isinstance(kind, type)
            )
            table = next((kind for kind in inner if issubclass(kind, Table)), table)
    return table


def _overlaid(weak: Json, strong: Json) -> Json:
    both = {key for key in weak.keys() & strong.keys() if isinstance(strong[key], dict)}
    rules: Json = {
        key: weak[key] + strong[key]
        for key in ("allow", "ask", "deny")
        if isinstance(weak.get(key), list) and key in strong
    }
    return {**weak, **strong, **{key: _overlaid(weak[key], strong[key]) for key in both}, **rules}
