"""A quick test that rules out most files by their name alone, where `may_read` would be too slow."""

import fnmatch
import re
from collections.abc import Iterable
from functools import lru_cache

from lsp_agent.core.tasks import PathScope
from lsp_agent.permissions.key_files import KEY_FILES
from lsp_agent.permissions.paths import HISTORY_FOLDERS
from lsp_agent.system.names import plain


class SuspectNames:
    """The names of the files and folders that some .gitignore patterns may match, wherever they are."""

    def __init__(self, patterns: Iterable[str]) -> None:
        globs = {_last_name(plain(each).lower()) for each in patterns if not each.startswith("!")}
        by_ending = {glob for glob in globs if re.fullmatch(r"\*[\w.-]*", glob)}
        self._endings = tuple(glob.removeprefix("*") for glob in by_ending)
        self._others = re.compile("|".join(map(fnmatch.translate, globs - by_ending)) or "(?!)")

    def __contains__(self, name: str) -> bool:
        name = plain(name).lower()
        return name.endswith(self._endings) or self._others.match(name) is not None


@lru_cache(maxsize=16)
def suspect_names(path_scope: PathScope) -> SuspectNames:
    """In a readable folder, only a file or folder with one of these names can be unreadable."""
    if any(layer.readable != PathScope().readable for layer in path_scope.layers):
        return ANY_NAME
    rules = (rule for layer in path_scope.layers for rule in layer.unreadable)
    return SuspectNames((*KEY_FILES, *HISTORY_FOLDERS, *rules))


def _last_name(pattern: str) -> str:
    """For `private/**`, that is the folder's. fnmatch has no escapes, so a name with one matches all."""
    name = re.sub(r"/\*\*?$", "", pattern.strip()).rstrip("/").rpartition("/")[2]
    return "*" if "\\" in name else name.replace("[^", "[!")


ANY_NAME = SuspectNames(["*"])
