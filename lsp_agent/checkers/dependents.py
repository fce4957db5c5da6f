"""Files that may use what a draft changed, and that no checker holds against it. These calls read files."""

import json
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import PurePosixPath

from lsp_agent.checkers.wire import sendable_text
from lsp_agent.core.checks import Diagnostic
from lsp_agent.core.draft import Change
from lsp_agent.core.text import split_lines
from lsp_agent.symbols.outline import definitions, imports
from lsp_agent.symbols.paths import module_name
from lsp_agent.workspace.snapshot import Snapshot

UNRESOLVED_IMPORT = ("import-not-found", "unresolved-import", "reportMissingImports", "2307", "TS2307")
_WORD = re.compile(r"\w+")
_KEYWORDS = {"from", "import", "export", "as", "type", "use", "pub", "include", "const", "require"}
_STANDS_FOR_OWNER = re.compile(r"__\w+__|constructor")
_DEFAULT_EXPORT = re.compile(r"(?m)^export default [^{;\n]*")
_SET_ATTRIBUTE = re.compile(r"\b(?:self|this)\.(\w+)(?: *:[^=\n]+)? *=(?!=)")
_RE_EXPORT = re.compile(r"(?m)^export\s+(?:type\s+)?\{([^}]*)\}")


def altered_names(changes: Iterable[Change]) -> set[str]:
    """The definitions and modules that are gone, or whose signature or fields are not what they were."""
    names: set[str] = set()
    for change in changes:
        old, new = (_interface(change.path, text or "") for text in (change.base, change.text))
        own = {name for name, _ in old - new}
        # A default export is imported under any name, so only its module's tells who uses it.
        defaults = _DEFAULT_EXPORT.findall(change.base or "")
        if change.text is None or any(d not in change.text or own & {*_WORD.findall(d)} for d in defaults):
            own.add(module_name(change.path))
        names |= own
    return names


def mentioning(snapshot: Snapshot, paths: Iterable[str], names: Collection[str]) -> dict[str, str]:
    """The files that hold one of the names, each with the first that it holds."""
    pattern = re.compile(rf"\b({'|'.join(map(re.escape, sorted(names)))})\b")
    return {path: found[0] for path in paths if (found := pattern.search(_text(snapshot, path)))}


def cut_off(diagnostics: Iterable[Diagnostic], changes: Sequence[Change]) -> set[str]:
    """The files with an import that does not resolve, and that may be meant to lead to a changed file."""
    parts = {word for change in changes for word in _WORD.findall(change.path.rpartition(".")[0])}
    unresolved = (found for found in diagnostics if found.code in UNRESOLVED_IMPORT)
    quoted = ((found.path, re.findall(r"[`'\"]([^`'\"]+)", found.message)[:1]) for found in unresolved)
    return {path for path, module in quoted if parts & {*_WORD.findall("".join(module))}}


def behind_a_build(snapshot: Snapshot, changes: Iterable[Change], users: Iterable[str]) -> Iterator[str]:
    """The users that import a changed package by its name, and so see what was last built of it."""
    listed = snapshot.listing().files
    for folder in {folder for change in changes for folder in PurePosixPath(change.path).parents[:-1]}:
        with suppress(ValueError, KeyError, TypeError, AttributeError):
            package = json.loads(sendable_text(snapshot, f"{folder}/package.json") or "")
            entries = json.dumps([package.get(key) for key in ("types", "typings", "exports", "main")])
            files = re.findall(r'"(?:\./)?([^"]+\.[cm]?[jt]sx?)"', entries)
            if any(".d." in file or f"{folder}/{file}" not in listed for file in files):
                named = re.compile(rf"""["']{re.escape(package["name"])}["'/]""")
                outside = (path for path in users if not path.startswith(f"{folder}/"))
                yield from (path for path in outside if named.search(_text(snapshot, path)))


@lru_cache(maxsize=64)
def _interface(path: str, text: str) -> set[tuple[str, str]]:
    """Each name that others can use, with what they can rely on."""
    lines, found = split_lines(text), definitions(path, text)
    offered: defaultdict[str, list[str]] = defaultdict(list)
    for definition in found:
        span = definition.range.lines if definition.kind in ("type", "enum") else definition.header
        *owners, _ = re.split(r"\.|::", definition.qualified_name)
        is_special = _STANDS_FOR_OWNER.fullmatch(definition.name)
        if not (owners and is_special):
            offered[definition.name] += lines[span.start : span.stop]
        if owners and (is_special or definition.kind == "field"):
            offered[owners[-1]] += lines[span.start : span.stop]
    passed_on = _RE_EXPORT.findall(text) + _SET_ATTRIBUTE.findall(text)
    if path.endswith(("__init__.py", "__init__.pyi", ".rs")):
        passed_on += ("".join(lines[span.lines.start : span.lines.stop]) for span in imports(path, text))
    words = {word for part in passed_on for word in _WORD.findall(part)} - _KEYWORDS
    return {(name, "".join(said)) for name, said in offered.items()} | {(word, "") for word in words}


def _text(snapshot: Snapshot, path: str) -> str:
    """A notebook's outputs can make it too large for a snapshot."""
    if (text := sendable_text(snapshot, path)) is None:
        with suppress(OSError):
            text = (snapshot.root / path).read_text("utf-8", "replace")
    return (text or "").replace("\\n", "\n")
