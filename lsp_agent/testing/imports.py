"""Imports a changed Python module that no test imports. That catches a cycle, which no type checker sees."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from lsp_agent.core.terminal_output import plain, trimmed
from lsp_agent.core.test_results import TestRun
from lsp_agent.project import Workspace
from lsp_agent.project.model import is_within, relative
from lsp_agent.sandbox import Access, Ran, Sandbox
from lsp_agent.symbols.paths import is_secondary, module_parts
from lsp_agent.system import host
from lsp_agent.testing.statements import changed_statements
from lsp_agent.workspace.snapshot import Snapshot

_SECONDS = 20
_MAX_MODULES = 10
_OUTPUT_CHARACTERS = 3000
_IMPORT = "import importlib, sys; sys.path.insert(0, sys.argv[1]); importlib.import_module(sys.argv[2])"
_CYCLE = re.compile(r"partially initialized module|circular import")


@dataclass(frozen=True)
class Module:
    path: str
    name: str
    folder: str  # its package's
    import_root: str


def modules_to_import(snapshot: Snapshot, workspace: Workspace) -> Iterator[Module]:
    """Those whose change can bear on their import: it is not inside a function. This reads files."""
    changed = changed_statements(snapshot)
    for path in [path for path in changed if path.endswith(".py") and not is_secondary(path)][:_MAX_MODULES]:
        package = workspace.package_of(path)
        if package is None or all(statement.is_in_a_function for statement in changed[path]):
            continue
        root = next((root for root in package.import_roots if is_within(path, root)), package.path)
        parts = module_parts(relative(path, root))
        if all(map(str.isidentifier, parts)) and parts[-1] not in ("__main__", "__init__"):
            yield Module(path, ".".join(parts), package.path, root)


async def failed_import(
    module: Module, snapshot: Snapshot, sandbox: Sandbox, access: Access
) -> TestRun | None:
    """A module may need settings to be imported, so a new one is blamed only for a cycle."""

    async def attempt(view: Snapshot) -> Ran:
        words = [host.PYTHON, "-B", "-c", _IMPORT, relative(module.import_root, module.folder), module.name]
        own = replace(access, folder=module.folder, network=False)
        return await sandbox.run(view, words, workdir="imports", timeout=_SECONDS, access=own)

    after = await attempt(snapshot)
    if after.exit_code in (0, None):
        return None
    output = plain(after.errors).replace(f"{after.root}/", "")
    if snapshot.draft.by_new[module.path].old == module.path:
        if (await attempt(snapshot.without_draft())).exit_code != 0:
            return None
    elif not _CYCLE.search(output):
        return None
    reason = output.strip().rpartition("\n")[2][:200] or f"exit code {after.exit_code}"
    name = f"import {module.name}"
    return TestRun("failed", reason, name, failures=(name,), output=trimmed(output, _OUTPUT_CHARACTERS))
