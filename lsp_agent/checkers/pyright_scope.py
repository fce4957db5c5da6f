"""Which files pyright's command checks. Its server checks any file that is opened. This reads the disk."""

import json
import posixpath
import re
import tomllib
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from pathspec import GitIgnoreSpec

from lsp_agent.core.messages import Json

_COMMENT_OR_LAST_COMMA = re.compile(r'("(?:\\.|[^"\\])*")|//.*|/\*[\s\S]*?\*/|,(?=\s*[]}])')


def pyright_scope(root: Path) -> Callable[[str], bool]:
    """Settings that cannot be read leave every file in. The server then complains of them."""
    with suppress(OSError, ValueError, TypeError, AttributeError):
        settings = _settings(root)
        included = _from_the_root(settings.get("include") or ["."])
        excluded = _from_the_root(settings.get("exclude", ["**/.*"]))
        return lambda path: included.match_file(path) and not excluded.match_file(path)
    return lambda _: True


def _settings(root: Path) -> Json:
    if (file := root / "pyrightconfig.json").is_file():
        text = file.read_text("utf-8-sig")
        return dict(json.loads(_COMMENT_OR_LAST_COMMA.sub(lambda found: found[1] or "", text)))
    tools = tomllib.loads((root / "pyproject.toml").read_text("utf-8")).get("tool", {})
    return dict(tools.get("basedpyright") or tools.get("pyright", {}))


def _from_the_root(globs: Iterable[str]) -> GitIgnoreSpec:
    plain = (posixpath.normpath(glob.replace("\\", "/")) for glob in globs)
    return GitIgnoreSpec.from_lines("*" if glob == "." else f"/{glob}" for glob in plain)
