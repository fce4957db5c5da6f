"""The lines that may use what a draft changed, found by name. These calls read files."""

import re
import sys
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from functools import lru_cache

from lsp_agent.checkers.languages.language import Language
from lsp_agent.checkers.lsp.convert import sendable_text
from lsp_agent.checkers.selection import Selection
from lsp_agent.core.checks import Diagnostic
from lsp_agent.core.draft import Change
from lsp_agent.core.text import split_lines
from lsp_agent.project import Package
from lsp_agent.project.model import EXTENSIONS
from lsp_agent.symbols.outline import definitions, imports
from lsp_agent.symbols.paths import module_name
from lsp_agent.workspace.snapshot import Snapshot

_WORD = re.compile(r"\w+")
_KEYWORDS = {"from", "import", "export", "as", "type", "use", "pub", "include", "const", "require"}
_STANDS_FOR_OWNER = re.compile(r"__\w+__|constructor")
_DEFAULT_EXPORT = re.compile(r"(?m)^export default [^{;\n]*")
_SET_ATTRIBUTE = re.compile(r"\b(?:self|this)\.(\w+)(?: *:[^=\n]+)? *=(?!=)")
_EXPORT_ALL = re.compile(r"(?m)^export\s+(?:type\s+)?\*[^;\n]*")
_FROM_IMPORT = re.compile(r"(?m)^from +([\w.]+) +import +(\([^)]*\)|[^#\n]*)")
_RE_EXPORT = re.compile(r"(?m)^export\s+(?:type\s+)?\{([^}]*)\}")


def altered_names(changes: Iterable[Change]) -> set[str]:
    """The definitions and modules that are gone, or whose signature or fields are not what they were."""
    return {name for change in changes for name in _altered_by(change)}


@lru_cache(maxsize=256)  # most files of a long draft are as they were at the last check
def _altered_by(change: Change) -> Collection[str]:
    old, new = (_interface(change.path, text or "") for text in (change.base, change.text))
    names = {name for name, _ in old - new}
    # A default export is imported under any name, so only its module's tells who uses it.
    defaults = _DEFAULT_EXPORT.findall(change.base or "")
    if (
        change.text is None
        or any(d not in change.text or names & {*_WORD.findall(d)} for d in defaults)
        or _passed_on(change.path, change.base or "") - _passed_on(change.path, change.text)
    ):
        names.add(module_name(change.path))
    return names


def _passed_on(path: str, text: str) -> set[str]:
    """What a module imports for others to take. Only the module's name tells who does."""
    if path.endswith(".py") and not path.endswith("__init__.py"):  # whose imports count by their own names
        imports = _FROM_IMPORT.findall(text)
        names = (
            listed for module, listed in imports if module.partition(".")[0] not in sys.stdlib_module_names
        )
        return {name for listed in names for name in re.findall(r"\w+|\*", listed)}
    return set(_EXPORT_ALL.findall(text))


def uses_of_changes(
    selection: Selection, snapshot: Snapshot, changes: Sequence[Change], packages: Collection[Package]
) -> dict[str, dict[int, str]]:
    """For each file of these packages, the lines that hold an altered name, each with that name."""
    uses: dict[str, dict[int, str]] = {}
    for language in {package.language for package in packages}:
        endings = EXTENSIONS[language]
        names = altered_names(change for change in changes if change.path.endswith(endings))
        if not names:
            continue
        pattern = re.compile(rf"\b({'|'.join(map(re.escape, sorted(names)))})\b")
        for path in snapshot.paths():
            may_be_a_script = language == "python" and "." not in path.rpartition("/")[2]
            text = _text(snapshot, path) if path.endswith(endings) or may_be_a_script else ""
            package = selection.package_of(snapshot, path) if any(name in text for name in names) else None
            if package and package.language == language and (package in packages or may_be_a_script):
                found = (pattern.search(line.replace("\\n", " ")) for line in split_lines(text))
                if lines := {number: name[0] for number, name in enumerate(found) if name}:
                    uses[path] = lines
    return uses


def is_cut_off(
    language: Language, path: str, diagnostics: Iterable[Diagnostic], changes: Sequence[Change]
) -> bool:
    """Whether a file has an import that does not resolve, and that may be meant to lead to a changed file."""
    changed = {module_name(change.path) for change in changes}
    modules = (language.unresolved_module(found) for found in diagnostics if found.path == path)
    return any(changed.intersection(re.split(r"[./]", module)) for module in modules if module)


@lru_cache(maxsize=64)
def _interface(path: str, text: str) -> set[tuple[str, str]]:
    """Each name that others can use, with what they can rely on."""
    lines = split_lines(text)
    found = definitions(path, text)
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
    return text or ""
