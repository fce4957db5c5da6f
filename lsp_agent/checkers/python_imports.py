"""Which imports an automatic fix may remove or reorder.

To a linter, an import that the file does not use is dead. But importing a module runs it, and frameworks
find fixtures, settings and entry points by the names that a module holds.
"""

import sys
from collections.abc import Iterator
from pathlib import PurePosixPath

from tree_sitter import Node

from lsp_agent.symbols.syntax import parse, text_of
from lsp_agent.workspace.snapshot import Snapshot

_IMPORTED_FOR_EFFECT = {"antigravity", "readline", "rlcompleter", "site", "this", "__main__"}
_INERT = (sys.stdlib_module_names | {"typing_extensions"}) - _IMPORTED_FOR_EFFECT


def keeps_imports(snapshot: Snapshot, path: str, fixed: str) -> bool:
    """Whether the fixed text still imports all that may have an effect, and loads it in the same order."""
    before = [*_effective_imports(snapshot, path, snapshot.text(path))]
    after = [*_effective_imports(snapshot, path, fixed)]
    modules_before = list(dict.fromkeys(module for module, _ in before))
    modules_after = list(dict.fromkeys(module for module, _ in after if module in modules_before))
    return set(before) <= set(after) and modules_before == modules_after


def _effective_imports(snapshot: Snapshot, path: str, text: str) -> Iterator[tuple[str, str]]:
    """Each module that is not known to be inert, with a name that is imported from it."""
    syntax = parse(path, text)
    for statement in import_statements(syntax.root) if syntax else ():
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


def import_statements(node: Node) -> Iterator[Node]:
    if node.type in ("import_statement", "import_from_statement"):
        yield node
    elif node.type == "module" or node.type.endswith(("block", "_statement", "_clause", "_definition")):
        for child in node.named_children:
            yield from import_statements(child)
