"""The `deny` and `ask` rules of Claude Code's settings, as rules of ours.

They only forbid, so they need no trust.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from lsp_agent.core import plain_json

_FILES = (".claude/settings.json", ".claude/settings.local.json")
_RULE = re.compile(r"\s*([\w*-]+)\s*(?:\((.*)\))?\s*", re.DOTALL)
_OPERATOR = re.compile(r"\s*(?:\|\|?|&&|;|>>?)")
_KINDS = {
    **dict.fromkeys(("Read", "Grep", "Glob", "LS", "NotebookRead"), "read"),
    **dict.fromkeys(("Edit", "Write", "MultiEdit", "NotebookEdit"), "edit"),
    **dict.fromkeys(("Bash", "PowerShell"), "shell"),
}


class Untranslatable(Exception):
    """The message says why, in words that can follow the rule."""


class Outside(Untranslatable):
    def __init__(self, pattern: str) -> None:
        super().__init__("is about files outside the project, where only installed libraries can be read")
        self.pattern = pattern


@dataclass
class ClaudeRules:
    deny: list[str] = field(default_factory=list)
    ask: list[str] = field(default_factory=list)
    unused: list[str] = field(default_factory=list)  # a sentence for each rule that does not hold as written


def claude_rules(root: Path, members: Sequence[Path] = ()) -> ClaudeRules:
    """This reads the disk. A file that cannot be read is named with the project's extensions."""
    found = ClaudeRules()
    home = Path.home()
    places = [(home / _FILES[0], root), *((top / name, top) for top in (root, *members) for name in _FILES)]
    for file, folder in places:
        for action, text in _listed(file):
            try:
                if first := _first_of_several_commands(text):
                    found.ask += translated(first, root, folder)
                    raise Untranslatable(f"spans several commands, so {first} needs approval instead")
                getattr(found, action).extend(translated(text, root, folder))
            except Outside as reason:
                if _KINDS.get(text.partition("(")[0].strip()) == "read":
                    getattr(found, action).append(f"read(/{reason.pattern})")
                found.unused.append(f"{file}: the {action} rule {text} {reason}")
            except Untranslatable as reason:
                found.unused.append(f"{file}: the {action} rule {text} {reason}")
    return found


def translated(text: str, root: Path, folder: Path) -> list[str]:
    """`folder` is the one that the rule's paths start from. Raises `Untranslatable`."""
    rule = _RULE.fullmatch(text)
    if rule is None:
        raise Untranslatable("is not of the form Tool or Tool(pattern)")
    tool, given = rule[1], (rule[2] or "").strip()
    kind = _KINDS.get(tool)
    if tool == "*":
        return ["read", "edit", "shell", "mcp", "web"]
    if kind == "shell":
        return [f"shell({' '.join(given.replace(':*', ' *').split()) or '*'})"]
    if kind and (given or tool in ("Read", "Edit", "Write")):
        return [f"{kind}({_path_pattern(given or '*', root, folder)})"]
    if tool == "WebFetch":
        return [f"web({given.removeprefix('domain:').strip() or '*'})"]
    if tool == "WebSearch":
        return ["web(search)"]
    if tool.startswith("mcp__") and tool != "mcp__":
        return [f"mcp({tool.removeprefix('mcp__').replace('__', '.', 1)})"]
    raise Untranslatable("is about a tool that lsp-agent has no rule for")


def _listed(file: Path) -> Iterator[tuple[str, str]]:
    with suppress(OSError, ValueError, RecursionError, AttributeError):
        text = file.read_text("utf-8-sig", "replace") if file.is_file() else "{}"
        permissions = plain_json.loads(text).get("permissions") or {}
        for action in ("deny", "ask"):
            rules = permissions.get(action) or []
            yield from ((action, str(rule)) for rule in (rules if isinstance(rules, list) else [rules]))


def _first_of_several_commands(text: str) -> str | None:
    """For `Bash(curl * | sh)`. Our rules are about one command at a time."""
    rule = _RULE.fullmatch(text)
    if not (rule and _KINDS.get(rule[1]) == "shell" and _OPERATOR.search(rule[2] or "")):
        return None
    first = _OPERATOR.split(rule[2])[0].strip()
    if not re.search(r"\w", first):
        raise Untranslatable("names no program at its start")
    return f"Bash({first})"


def _path_pattern(given: str, root: Path, folder: Path) -> str:
    """`//` starts an absolute path, `~/` one from the home folder, and `/` one from the project."""
    if given.startswith(("//", "~/")):
        path = given[1:] if given[0] == "/" else Path.home().as_posix() + given[1:]
        return _from_the_root(path.split("/")[1:], root)
    pattern = given.removeprefix("./")
    if pattern.startswith(("../", "!", "#")):
        raise Untranslatable("matches no file in the project")
    if folder == root:
        return pattern
    anywhere_below = "" if "/" in pattern.rstrip("/") else "**/"
    return f"/{folder.relative_to(root).as_posix()}/{anywhere_below}{pattern.removeprefix('/')}"


def _from_the_root(steps: list[str], root: Path) -> str:
    names = [*filter(None, root.as_posix().replace(":", "").split("/"))]  # it writes C:\ as //c/
    for index, step in enumerate(filter(None, steps[: len(names)])):
        if step == "**":
            return "/".join(steps[index:])
        if not Path(names[index].lower()).match(step.lower()):
            raise Outside("/" + "/".join(steps))
    return "/" + ("/".join(steps[len(names) :]) or "*")
