"""Whether the project would ignore a path that it does not have yet. This reads the disk."""

from contextlib import suppress
from functools import cache
from pathlib import Path, PurePosixPath

from pathspec import GitIgnoreSpec

from lsp_agent.workspace.git_layout import git_top
from lsp_agent.workspace.snapshot import Snapshot
from lsp_agent.workspace.traversal import ALWAYS_IGNORED, IGNORE_FILES

# What builds and test runs leave, in a project that has no ignore file to say so.
_LEFTOVERS = ("*.pyc", "*.egg-info", "*.tsbuildinfo", ".coverage", ".eslintcache", ".hypothesis", "/target")
_ALWAYS = GitIgnoreSpec.from_lines((*ALWAYS_IGNORED, *_LEFTOVERS))


def holds_dependencies(folder: Path) -> bool:
    with suppress(OSError):
        return (folder.name == "node_modules" and folder.is_dir()) or (folder / "pyvenv.cfg").is_file()
    return False


class Ignoring:
    def __init__(self, snapshot: Snapshot) -> None:
        self._root = snapshot.root
        self._top = git_top(self._root) or self._root
        self._listing = snapshot.listing()
        self._rules = cache(self._read_rules)
        self.folder = cache(self._ignores_folder)

    def file(self, path: str) -> bool:
        return path not in self._listing.files and self._ignores(path, "")

    def _ignores_folder(self, path: str) -> bool:
        return path != "." and path not in self._listing.folders and self._ignores(path, "/")

    def _ignores(self, path: str, ending: str) -> bool:
        place = self._root / path
        # What is on disk and not listed is ignored, by whichever rule.
        if (place.is_dir() if ending else place.exists() and not place.is_dir()) or self.folder(
            str(PurePosixPath(path).parent)
        ):
            return True
        for folder in (parent for parent in place.parents if parent.is_relative_to(self._top)):
            said = self._rules(folder).check_file(place.relative_to(folder).as_posix() + ending).include
            if said is not None:
                return said
        return _ALWAYS.match_file(path + ending)

    def _read_rules(self, folder: Path) -> GitIgnoreSpec:
        rules = GitIgnoreSpec.from_lines(())
        for name in (".git/info/exclude", *IGNORE_FILES):
            with suppress(OSError, ValueError):
                rules += GitIgnoreSpec.from_lines(
                    (folder / name).read_text("utf-8-sig", "replace").splitlines()
                )
        return rules
