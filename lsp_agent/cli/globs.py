"""`--read` and `--edit`, from what is typed in one folder to patterns from the root. These calls block."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from lsp_agent.core.errors import UserError
from lsp_agent.core.tasks import PathScope
from lsp_agent.permissions.paths import matches
from lsp_agent.workspace.traversal import walk

_SPECIAL = re.compile(r"[\\\[\]*?]| $")


def path_scope_of(read: Sequence[str], edit: Sequence[str], root: Path) -> PathScope:
    readable, editable = (tuple(_pattern(glob, root) for glob in globs) for globs in (read, edit))
    return PathScope(readable=(*readable, *editable) if read else ("*",), editable=editable or readable)


def unmatched(globs: Sequence[str], root: Path) -> list[str]:
    names = {glob: glob.removeprefix("!") for glob in globs}
    patterns = {glob: _pattern(name, root) for glob, name in names.items() if not os.path.lexists(name)}
    paths = walk(root) if patterns else []
    return [glob for glob, pattern in patterns.items() if not any(matches((pattern,), p) for p in paths)]


def _pattern(glob: str, root: Path) -> str:
    """A path starts from the current folder. A bare pattern such as `*.py` holds at any depth below it."""
    negated, pattern = ("!", glob[1:]) if glob.startswith("!") else ("", glob)
    if Path(pattern).name == pattern and not os.path.lexists(pattern) and "*" in pattern:
        pattern = f"**/{pattern}"
    place = Path(os.path.realpath(pattern))
    if not place.is_relative_to(root):
        raise UserError(f"{glob} is outside the project, {root}.")
    steps = place.relative_to(root).parts
    # A name that exists, such as `[id]`, means itself.
    literal = (
        _SPECIAL.sub(r"\\\g<0>", step) if os.path.lexists(root.joinpath(*steps[:count])) else step
        for count, step in enumerate(steps, 1)
    )
    pattern = negated + ("/" + "/".join(literal) if steps else "*")
    try:
        matches((pattern,), "")
    except (ValueError, re.error) as error:
        raise UserError(f"{glob} is not a glob: {error}.") from error
    return pattern
