"""Checks an image as the user attaches it, so that a wrong file is refused before the message is written."""

from lsp_agent.core.errors import UserError
from lsp_agent.core.images import attached_image, require_room
from lsp_agent.lsp.documents import file_of
from lsp_agent.lsp.plugin.protocol import ImageSource, LoadedImage


def load_image(source: ImageSource) -> LoadedImage:
    """This reads the disk. Raises `UserError` or `ToolError`."""
    require_room(source.name, source.size)
    image = attached_image(source.name, _read(source.name, source.uri) if source.uri else source.data).image
    assert image
    return LoadedImage(
        image.name, image.media_type, image.data, f"{image.width:,} by {image.height:,} pixels"
    )


def _read(name: str, uri: str) -> bytes:
    file = file_of(uri)
    try:
        if file is None or not file.is_file():
            raise UserError(f"{name} is not a file on this machine.")
        require_room(name, file.stat().st_size)
        return file.read_bytes()
    except OSError as error:
        raise UserError(f"{name} cannot be read: {error.strerror}.") from error
