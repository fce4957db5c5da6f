"""New text is written as UTF-8, which a file in another encoding would show as nonsense."""

import re

from lsp_agent.core.errors import ToolError
from lsp_agent.core.text import well_formed

_UTF8_ONLY = re.compile("[^\x00-\x7f\ud800-\udfff]")  # other bytes are held as surrogates


def refuse_mixed_encodings(path: str, before: str, after: str) -> None:
    if well_formed(before) != before and not _UTF8_ONLY.search(before) and (new := _UTF8_ONLY.search(after)):
        message = f"{path} is not UTF-8, so {new[0]!r} cannot be written into it."
        suggestion = "Use an escape of the file's language, or ask the user to save the file as UTF-8."
        raise ToolError("encoding", message, suggestion, path)
