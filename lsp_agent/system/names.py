"""File names: which ones a system refuses, and which ones are the same name in another spelling."""

import re
import unicodedata

from lsp_agent.system import host

_DEVICE = re.compile(r"(?i)(con|prn|aux|nul|conin\$|conout\$|(com|lpt)[1-9¹²³]) *(\..*)?")
_FORBIDDEN = re.compile(r'[<>:"|?*\x00-\x1f]')
_SPACES = re.compile("[\u00a0\u2000-\u200a\u202f]")  # macOS puts the last in the name of a screenshot


def why_invalid(path: str) -> str | None:
    """Why no file can have this path. Windows would open another, as it does `.env` for `.env.`."""
    for name in path.split("/") if host.IS_WINDOWS and path != "." else ():
        if found := _FORBIDDEN.search(name):
            return f"Windows does not allow {found[0]!r} in a name"
        if name.endswith((".", " ")):
            return "Windows does not allow a name to end in a dot or a space"
        if _DEVICE.fullmatch(name):
            return f"Windows keeps the name {name} for a device"
    return None


def plain(name: str) -> str:
    """A name as someone who has seen it would type it: composed, and with ordinary spaces."""
    return name if name.isascii() else _SPACES.sub(" ", unicodedata.normalize("NFC", name))


def folded(name: str) -> str:
    """Equal for two names that some disk takes for one."""
    return name.lower() if name.isascii() else unicodedata.normalize("NFC", name).casefold()
