"""What the model is told about the libraries that an error involves."""

import asyncio
import re
from collections.abc import Iterable

from lsp_agent.context.git_state import manifest_changes
from lsp_agent.core.tasks import PathScope
from lsp_agent.project.libraries import is_in_a_library, library_of, path_of
from lsp_agent.workspace.snapshot import Snapshot

_MAX_LIBRARIES = 4
_MAX_CHANGES = 6


async def libraries_text(snapshot: Snapshot, path_scope: PathScope, paths: Iterable[str]) -> str:
    """For the libraries that hold these files: the version, the place, and what a manifest lately changed."""
    found = await asyncio.to_thread(
        lambda: [library_of(snapshot.root / path) for path in filter(is_in_a_library, paths)]
    )
    libraries = [*dict.fromkeys(filter(None, found))][:_MAX_LIBRARIES]
    changes = await manifest_changes(snapshot.root, path_scope) if libraries else []
    lines = []
    for library in libraries:
        place = path_of(library.folder, snapshot.root)
        lines.append(f"{library.name} {library.version} is installed in {place}")
        name = re.sub(r"\\?[-_.]", "[-_.]", re.escape(library.name))
        about_it = [line for line in changes if re.search(rf"(?i)[\s\"']{name}(?![\w./-])", line)]
        lines += about_it[:_MAX_CHANGES]
    return "\n".join(lines)
