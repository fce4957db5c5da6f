"""Comments such as `# ... rest unchanged ...`, which a model writes in place of code it means to keep."""

import re
from collections.abc import Sequence

from lsp_agent.core.errors import ToolError
from lsp_agent.core.text import split_lines
from lsp_agent.workspace.diff import line_hunks

_MAX_LENGTH = 120
_COMMENT = re.compile(r"(?:#+|//+|\{?/\*+|<!--|--|;+|%+|(?=[(\[]?(?:\.\.\.|…)\s))(.*?)(?:\*/\}?|-->)?")
_ELLIPSIS = re.compile(r"^\W*(?:\.\.\.|…)|(?:\.\.\.|…)\W*$")
_CODE = (
    r"(?:code|file|function|method|class|body|implementation|logic|import|line|content|test|field|case)e?s?"
)
_SAME = r"(?:unchanged|omitted|(?:the )?same(?: as (?:before|above))?|as (?:before|is|above)|here)"
_KEPT = r"(?:rest|remainder|remaining|existing|previous|original|other|unchanged|everything else)"
_HINT = re.compile(rf"\b(?:{_KEPT}|same|omitted|as before)\b")
_PHRASE = re.compile(
    rf"(?:keep )?(?:the |all )?(?:"
    rf"(?:rest|remainder) of (?:the |this |your )?(?:\w+ )?{_CODE}"
    rf"|(?:existing|unchanged) code"
    rf"|(?:{_KEPT}|{_CODE})(?: [\w()]+){{0,5}} {_SAME}"
    rf"|unchanged|same as before|.* for brevity)"
)


def refuse_placeholders(path: str, old: str, new: str) -> None:
    old_lines, new_lines = ([line.strip() for line in split_lines(text)] for text in (old, new))
    known = set(old_lines)
    placeholder = next((line for line in new_lines if line not in known and _is_placeholder(line)), None)
    if placeholder and _loses_code(old_lines, new_lines):
        message = f"{placeholder!r} stands for code that this edit would delete from {path}."
        suggestion = (
            "Write that code out, or make smaller edits around it. If the comment is meant, reword it."
        )
        raise ToolError("placeholder", message, suggestion, path)


def _loses_code(old: Sequence[str], new: Sequence[str]) -> bool:
    lost = (line for hunk in line_hunks(old, new) for line in hunk.old)
    return any(line and not _COMMENT.fullmatch(line) for line in lost)


def _is_placeholder(line: str) -> bool:
    line = line.removeprefix("pass").lstrip()  # Python needs a statement beside the comment
    comment = _COMMENT.fullmatch(line.lower()) if len(line) <= _MAX_LENGTH else None
    if not comment:
        return False
    words = " ".join(re.findall(r"\w+", comment[1]))
    if _ELLIPSIS.search(comment[1]) and (not words or _HINT.search(words)):
        return True
    return bool(_PHRASE.fullmatch(words))
