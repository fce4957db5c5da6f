"""Why tests that may pass in a terminal fail in the sandbox, and the remedy. These calls read files."""

import json
import os
import re
from collections.abc import Iterator
from pathlib import Path

from lsp_agent.permissions import may_read
from lsp_agent.project.files import ProjectFiles, upwards
from lsp_agent.sandbox import Access
from lsp_agent.testing.suites import Suite
from lsp_agent.workspace.snapshot import Snapshot

NO_NETWORK = re.compile(
    r"(?i)connection refused|network is unreachable|failure in name resolution|name or service not known"
    r"|ECONNREFUSED|ENETUNREACH|ENOTFOUND|EAI_AGAIN|dns error|could not resolve host|dial (tcp|udp)"
)
_NOT_DOWNLOADED = re.compile(r"Network access disabled by the environment|go: downloading |Updating .* index")
_NO_PROGRAM = re.compile(r"(?m)([\w.-]+): (?:command )?not found$|Failed to spawn: `(.+?)`")
_NO_PACKAGE = re.compile(r"""No module named '?([\w.]+)|Cannot find (?:module|package) ['"]([^'"./][^'"]*)""")
_NO_FILE = re.compile(r"(?i)no such file|not found|ENOENT")
_VARIABLE = re.compile(r"(?m)^\s*(?:export\s+)?([A-Za-z_]\w{2,})\s*=")
_TROUBLE = re.compile(r"(?i)error|missing|required|not set|undefined|^E  ")


def cause_of(
    output: str, suite: Suite, snapshot: Snapshot, access: Access, *, is_confined: bool
) -> str | None:
    return next(_causes(output, suite, snapshot, access, is_confined), None)


def _causes(
    output: str, suite: Suite, snapshot: Snapshot, access: Access, is_confined: bool
) -> Iterator[str]:
    in_the_home = _missed_in_the_home(output, snapshot.root) if is_confined else ()
    for path in (*_hidden_files_needed(output, suite, snapshot, access), *in_the_home):
        yield f"they need {path}, which the sandbox hides. Set tests.expose = {json.dumps([path])}"
    if _NOT_DOWNLOADED.search(output) and not access.network:
        yield f"their tools or dependencies are not downloaded yet. Run `{suite.command}` once in a terminal"
    if found := _NO_PROGRAM.search(output):
        yield f"{found[1] or found[2]} is not installed. Install it, or set tests.command"
    if found := _NO_PACKAGE.search(output):
        yield f"the package {found[1] or found[2]} is not installed. Install the project's dependencies"
    if NO_NETWORK.search(output) and is_confined and not access.network:
        yield "they need the network or a local service, which the sandbox cuts off. Set tests.network = true"


def _missed_in_the_home(output: str, root: Path) -> Iterator[str]:
    home = Path.home()
    for line in filter(_NO_FILE.search, output.splitlines()):
        for file in map(Path, re.findall(rf"{re.escape(str(home))}/[^\s'\"`:,)]+", line)):
            if os.path.lexists(file) and not file.is_relative_to(root):
                yield f"~/{file.relative_to(home).as_posix()}"


def _hidden_files_needed(output: str, suite: Suite, snapshot: Snapshot, access: Access) -> Iterator[str]:
    """A `.env` is mostly loaded in silence, so an error names one of its variables and not the file."""
    files = ProjectFiles(snapshot)
    near = (path for folder in upwards(suite.folder) for path in files.inside(folder, "*"))
    hidden = dict.fromkeys(
        path for path in (*near, *snapshot.listing().files) if not may_read(access.path_scope, path)
    )
    lines = output.splitlines()
    troubled = "\n".join(
        near for n, line in enumerate(lines) if _TROUBLE.search(line) for near in lines[max(n - 1, 0) : n + 2]
    )
    for path in hidden:
        if not any(map((snapshot.root / path).is_relative_to, access.exposed)) and path != ".git":
            names = [path.rpartition("/")[2], *_VARIABLE.findall(snapshot.text(path))]
            if any(re.search(rf"(?<![\w.]){re.escape(name)}(?!\w)", troubled) for name in names):
                yield path
