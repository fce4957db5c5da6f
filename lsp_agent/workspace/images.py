"""Reads an image in the project. This blocks."""

from lsp_agent.core.errors import ToolError
from lsp_agent.core.images import image_of, require_room
from lsp_agent.core.messages import Image
from lsp_agent.workspace.snapshot import Snapshot


def image_at(snapshot: Snapshot, path: str) -> Image | None:
    """None if there is no such file. A draft holds only text, so this is the user's. Raises `ToolError`."""
    file = snapshot.root / path
    try:
        if not file.is_file():
            return None
        require_room(path, file.stat().st_size)
        return image_of(path, file.read_bytes())
    except OSError as error:
        raise ToolError("unreadable", f"{path} cannot be read: {error.strerror}.", file=path) from error
