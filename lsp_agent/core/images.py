"""Makes an image for the model out of a file's bytes."""

import base64
import hashlib
import io
import struct

import imagesize

from lsp_agent.core.errors import ToolError, UserError
from lsp_agent.core.messages import Image
from lsp_agent.core.tasks import Attachment

MAX_BYTES = 20 * 2**20
ENDINGS = (".png", ".jpg", ".jpeg", ".gif", ".webp")
# These go by their name, so that they get a message of their own.
OTHER_ENDINGS = (".bmp", ".heic", ".tif", ".tiff", ".avif")
_STARTS = {
    b"\x89PNG\r\n": "image/png",
    b"\xff\xd8\xff": "image/jpeg",
    b"GIF87a": "image/gif",
    b"GIF89a": "image/gif",
}


def is_named_as_an_image(name: str) -> bool:
    return name.lower().endswith((*ENDINGS, *OTHER_ENDINGS))


def media_type_of(data: bytes) -> str | None:
    """By the content, since providers refuse a JPEG that is called a PNG."""
    if data[:4] + data[8:12] == b"RIFFWEBP":
        return "image/webp"
    return next((kind for start, kind in _STARTS.items() if data.startswith(start)), None)


def require_room(name: str, size: int) -> None:
    if size > MAX_BYTES:
        message = f"{name} has {size:,} bytes, and the limit for an image is {MAX_BYTES:,}. Make it smaller."
        raise ToolError("too_large", message)


def image_of(name: str, data: bytes) -> Image:
    """Raises `ToolError`."""
    require_room(name, len(data))
    media_type = media_type_of(data)
    try:
        width, height = imagesize.get(io.BytesIO(data)) if media_type else (0, 0)
    except (ValueError, struct.error):
        width = height = 0
    if media_type is None or min(width, height) <= 0:
        raise ToolError("binary", f"{name} is not a whole PNG, JPEG, GIF or WebP image.")
    identity = hashlib.sha256(data).hexdigest()[:24]
    return Image(identity, name, media_type, width, height, base64.b64encode(data).decode())


def attached_image(name: str, data: bytes | str) -> Attachment:
    """From its bytes, or from base64. Raises `UserError`."""
    try:
        return Attachment(name, "", image_of(name, base64.b64decode(data) if isinstance(data, str) else data))
    except ValueError as error:
        raise UserError(f"{name} is not base64.") from error
    except ToolError as refusal:
        raise UserError(refusal.message) from refusal
