"""Replacing text that the model quoted."""

from lsp_agent.core.errors import Refusal


def replace_text(path: str, text: str, *, old: str, new: str, everywhere: bool) -> str:
    if old not in text:
        raise Refusal("no_match", f"The text to replace is not in {path}.", "Read the file again.", path)
    if text.count(old) > 1 and not everywhere:
        raise Refusal("ambiguous_match", f"The text is in {path} more than once.", "Quote more.", path)
    return text.replace(old, new)
