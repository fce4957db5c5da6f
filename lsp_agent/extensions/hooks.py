"""Hooks, in the shape that Claude Code and Codex share: which there are, and what their answers mean."""

import json
import re
import shlex
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, get_args

from pydantic import BaseModel, Field, ValidationError

from lsp_agent.core.messages import Json
from lsp_agent.extensions.files import Source

HookEvent = Literal[
    "SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "PreCompact", "Stop", "AfterAccept"
]
ON_THE_DRAFT = ("PostToolUse", "Stop")
_PLAIN_OUTPUT_IS_CONTEXT = ("SessionStart", "UserPromptSubmit")
_BLOCKS = 2  # as an exit code
_MAX_SECONDS = 3600.0


class _Action(BaseModel):
    type: str = "command"
    command: str = Field(default="", pattern=r"^[^\x00]*$")
    args: list[str] | None = None  # with these, `command` is a program's name and no shell line
    timeout: float = Field(default=600, gt=0)
    condition: str = Field(default="", alias="if")
    in_background: bool = Field(default=False, alias="async")

    @property
    def line(self) -> str:
        if self.args is None:
            return self.command
        words = shlex.join([self.command, *self.args]).replace("\0", "")
        return re.sub(r"\$\{CLAUDE_(PLUGIN_ROOT|PROJECT_DIR)\}", lambda found: f"'\"{found[0]}\"'", words)


class _Group(BaseModel):
    matcher: str | None = None
    hooks: list[_Action]


@dataclass(frozen=True)
class Hook:
    event: str
    matcher: str
    command: str
    timeout: float
    file: Path
    plugin: Path | None
    member: Path | None = None  # where it runs, if not in the root
    condition: str = ""  # a rule in Claude Code's form, such as `Bash(git *)`, which the call must fall under

    def matches(self, names: Collection[str]) -> bool:
        """An event that has no names is matched by every hook."""
        if self.matcher in ("", "*") or not names:
            return True
        if re.fullmatch(r"[\w|, -]+", self.matcher):
            return not {name.strip() for name in re.split("[|,]", self.matcher)}.isdisjoint(names)
        return any(re.search(self.matcher, name) for name in names)

    def __str__(self) -> str:
        return f"{self.event}{self.matcher and f' ({self.matcher})'}: {self.command}"


@dataclass(frozen=True)
class Said:
    """By one hook. It can forbid and add, and never allow."""

    block: str | None = None
    ask: str | None = None
    context: str = ""
    new_command: str | None = None
    warning: str | None = None


def is_our_hook(command: str) -> bool:
    """Whether a command is just `lsp-agent hook`, by any path."""
    return bool(re.fullmatch(r"""[^;&|\n]*lsp[-_]agent(\.exe)?["']? hook( --no-tests)?""", command.strip()))


def hooks_of(source: Source, problems: list[str]) -> Iterator[Hook]:
    """A wrong one does not take the others with it: they may be guards."""
    for event, groups in source.table("hooks").items():
        if event not in get_args(HookEvent):
            problems.append(f"{source.file}: the {event} hooks are skipped: lsp-agent has no such event")
            continue
        skipped = f"{source.file}: a {event} hook is skipped:"
        for given in groups if isinstance(groups, list) else [groups]:
            try:
                group = _Group.model_validate(given)
                matcher = group.matcher or ""
                re.compile("" if matcher == "*" else matcher)
            except ValidationError as errors:
                place = ".".join(map(str, errors.errors()[0]["loc"]))
                message = errors.errors()[0]["msg"]
                problems.append(f"{skipped} {place or 'its entry'}: {message}")
                continue
            except (re.error, OverflowError, RecursionError) as error:
                problems.append(f"{skipped} its matcher is not a regular expression: {error}")
                continue
            for action in group.hooks:
                if is_our_hook(action.command or ""):  # it is there for another agent, and we check anyway
                    continue
                if action.type == "command" and action.command:
                    seconds = min(action.timeout, _MAX_SECONDS)
                    yield Hook(
                        event,
                        matcher,
                        action.line,
                        seconds,
                        source.file,
                        source.plugin,
                        source.member,
                        action.condition,
                    )
                    its = f"{source.file}: a {event} hook's"
                    if action.in_background:
                        problems.append(f'{its} "async" is not supported, so it is waited for')
                else:
                    problems.append(f"{skipped} it is not a command")


def read_answer(hook: Hook, exit_code: int | None, output: str, errors: str) -> Said:
    if exit_code == _BLOCKS:
        return Said(block=errors.strip() or "It gave no reason.")
    if exit_code != 0:
        trouble = (
            f"took over {hook.timeout:g} s"
            if exit_code is None
            else f"failed: {errors.strip()[-200:] or exit_code}"
        )
        return Said(warning=f"The hook {hook} {trouble}")
    answer: Json = {}
    with suppress(ValueError, RecursionError):
        parsed = json.loads(output)
        answer = parsed if isinstance(parsed, dict) else {}
    if not answer:
        return Said(context=output.strip() if hook.event in _PLAIN_OUTPUT_IS_CONTEXT else "")
    specific = answer.get("hookSpecificOutput")
    fields = answer | specific if isinstance(specific, dict) else answer
    reason = str(
        fields.get("permissionDecisionReason") or fields.get("reason") or fields.get("stopReason") or ""
    )
    decision = fields.get("permissionDecision") or fields.get("decision")
    halts = fields.get("continue") is False and hook.event != "Stop"
    updated = fields.get("updatedInput")
    return Said(
        block=(reason or "It gave no reason.") if decision in ("deny", "block") or halts else None,
        ask=reason if decision == "ask" else None,
        context=str(fields.get("additionalContext") or ""),
        new_command=str(updated["command"]) if isinstance(updated, dict) and "command" in updated else None,
        warning=str(fields["systemMessage"]) if fields.get("systemMessage") else None,
    )
