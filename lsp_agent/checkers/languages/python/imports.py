"""A Python file's imports: what they bind, whether they resolve, and which a fix may remove or reorder."""

import re
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath

from tree_sitter import Node

from lsp_agent.core.checks import Diagnostic
from lsp_agent.project.environments import site_packages
from lsp_agent.symbols.syntax import parse, text_of
from lsp_agent.workspace.snapshot import Snapshot

_IMPORTED_FOR_EFFECT = {"antigravity", "readline", "rlcompleter", "site", "this", "__main__"}
_INERT = (sys.stdlib_module_names | {"typing_extensions"}) - _IMPORTED_FOR_EFFECT
_UNRESOLVED_CODES = ("import-not-found", "unresolved-import", "reportMissingImports", "missing-import")
_MODULE_IN_A_MESSAGE = re.compile(r"""(?:module(?: named)?|^Import) [`"']([\w.]+)""")


def unresolved_module(diagnostic: Diagnostic) -> str | None:
    found = _MODULE_IN_A_MESSAGE.search(diagnostic.message) if diagnostic.code in _UNRESOLVED_CODES else None
    return found[1] if found else None


def bound_names(root: Node) -> Iterator[tuple[str, str, int]]:
    """Each name that an import binds, with its module and the line that names the module."""
    for statement in _import_statements(root):
        source = statement.child_by_field_name("module_name")
        for imported in statement.children_by_field_name("name"):
            name = text_of(imported.child_by_field_name("name") or imported)
            bound = text_of(imported.child_by_field_name("alias")) or name.partition(".")[0]
            yield bound, text_of(source) or name, (source or imported).start_point.row


def is_own_module(snapshot: Snapshot, module: str) -> bool:
    """Whether a module's top-level package is in the project, with or without the draft."""
    first = module.partition(".")[0]
    paths = {f"/{path}" for path in (*snapshot.listing().files, *snapshot.draft.paths)}
    for path in paths:
        for ending in (f"/{first}/__init__.py", f"/{first}.py"):
            # `app/adapters/redis.py` is not what `import redis` means.
            if path.endswith(ending) and f"{path.removesuffix(ending)}/__init__.py" not in paths:
                return True
    return not first or ("." in module and has_module(paths, module))  # a namespace package


def has_module(paths: Iterable[str], module: str) -> bool:
    """Whether one of the files would be this module, with the right folder on Python's path."""
    stem = "/" + module.replace(".", "/")
    return any(f"/{path}".endswith((f"{stem}.py", f"{stem}.pyi", f"{stem}/__init__.py")) for path in paths)


def is_optional(snapshot: Snapshot, diagnostic: Diagnostic) -> bool:
    """Whether it is about an import in a `try` that handles its failure."""
    syntax = parse(diagnostic.path, snapshot.text(diagnostic.path))
    if syntax is None:
        return False
    blocks = (node.parent for node in syntax.enclosing(diagnostic.range.start) if node.type == "block")
    tries = (node for node in blocks if node and node.type == "try_statement")
    return any(re.search(r"\bexcept\b[^:]*(Import|ModuleNotFound)Error", text_of(node)) for node in tries)


def is_findable(snapshot: Snapshot, environment: Path | None, module: str) -> bool:
    """Whether the standard library, the project or the environment has anything of that name."""
    first = module.partition(".")[0]
    if not first or first in sys.stdlib_module_names or first == "_typeshed":
        return True
    if any(f"/{first}/" in f"/{path}" or f"/{first}.py" in f"/{path}" for path in snapshot.paths()):
        return True
    patterns = (first, f"{first}.*", f"{first}-stubs", f"*{first}*.pth")
    return any(any(folder.glob(pattern)) for folder in site_packages(environment) for pattern in patterns)


def keeps_imports(snapshot: Snapshot, path: str, fixed: str) -> bool:
    """Whether the fixed text still imports all that may have an effect, and loads it in the same order.

    To a linter, an import that the file does not use is dead. But importing a module runs it, and
    frameworks find fixtures, settings and entry points by the names that a module holds.
    """
    before = [*_effective_imports(snapshot, path, snapshot.text(path))]
    after = [*_effective_imports(snapshot, path, fixed)]
    # One that an earlier fix has just added has no place in the order yet.
    users = {module for module, _ in _effective_imports(snapshot, path, snapshot.without_draft().text(path))}
    modules_before = list(dict.fromkeys(module for module, _ in before if module in users))
    modules_after = list(dict.fromkeys(module for module, _ in after if module in modules_before))
    return set(before) <= set(after) and modules_before == modules_after


def _effective_imports(snapshot: Snapshot, path: str, text: str) -> Iterator[tuple[str, str]]:
    """Each module that is not known to be inert, with a name that is imported from it."""
    syntax = parse(path, text)
    for statement in _import_statements(syntax.root) if syntax else ():
        source = text_of(statement.child_by_field_name("module_name"))
        for imported in statement.children_by_field_name("name") or [statement]:
            name = text_of(imported.child_by_field_name("name") or imported)
            module = source or name
            # `import logging.config` gives `logging` an attribute that other files may rely on.
            loads_a_submodule = not source and "." in name
            if loads_a_submodule or not _is_inert(snapshot, path, module.partition(".")[0]):
                yield module, text_of(imported)


def _is_inert(snapshot: Snapshot, importer: str, module: str) -> bool:
    """A module of the standard library, unless the project has one of the same name."""
    files = snapshot.listing().files
    for folder in (PurePosixPath(importer).parent, PurePosixPath("."), PurePosixPath("src")):
        if str(folder / f"{module}.py") in files or str(folder / module / "__init__.py") in files:
            return False
    return module in _INERT


def _import_statements(node: Node) -> Iterator[Node]:
    if node.type in ("import_statement", "import_from_statement"):
        yield node
    elif node.type == "module" or node.type.endswith(("block", "_statement", "_clause", "_definition")):
        for child in node.named_children:
            yield from _import_statements(child)
