"""Finds a project's secrets, so that they are masked wherever they turn up. These calls block."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from pathlib import Path

from lsp_agent import process
from lsp_agent.app.token_formats import published_patterns
from lsp_agent.config.home import Home
from lsp_agent.core.tasks import PathScope
from lsp_agent.git.command import Git, GitFailed
from lsp_agent.permissions import holds_secrets
from lsp_agent.permissions.key_files import KEY_FILES, MIXED_FILES, Setting, secrets_in
from lsp_agent.permissions.masks import Masks
from lsp_agent.sandbox.hidden_files import hidden_within
from lsp_agent.workspace.checkout import unlisted
from lsp_agent.workspace.git_layout import git_top
from lsp_agent.workspace.ignore_rules import holds_dependencies
from lsp_agent.workspace.tree import Listing, Tree

_MAX_BYTES = 2**18  # of one file. Bundles of public certificates are larger.
_NEAREST_FOLDERS = 300  # of the ignored ones, which are looked into at each turn


def masks_of(tree: Tree) -> Masks:
    """For the environment's secrets, and those of the key files among the project's own, at any depth."""
    masks = Masks(process.secret_variables().values(), published_patterns(Home.locate().cache))
    listing = tree.recent()
    ignored = _nearest_ignored_key_files(tree.root, listing)
    masks.learn(_secrets_of((*_key_files(tree.root, listing), *ignored)))
    return masks


def secrets_in_reach_of(command: str, tree: Tree) -> list[Setting]:
    """What only a command can get at: key files deep in ignored folders, and those in git's history."""
    found = [*_secrets_of(_all_ignored_key_files(tree.root, tree.recent()))]
    if re.search(r"\bgit\b", command) and git_top(tree.root):
        with suppress(GitFailed):
            git = Git.at(tree.root)
            found += _secrets_in_history(git.top, git.output("rev-parse", "--all"))
    return found


@lru_cache(maxsize=4)
def _key_files(root: Path, listing: Listing) -> list[Path]:
    """They are often ignored. Making one changes its folder's stamp, and so the listing."""
    paths = (*listing.files, *_unlisted(root, listing))
    return [root / path for path in paths if holds_secrets(path)]


@lru_cache(maxsize=4)
def _unlisted(root: Path, listing: Listing) -> list[str]:
    return unlisted(root, listing)


def _ignored_folders(root: Path, listing: Listing) -> list[str]:
    return [path for path in _unlisted(root, listing) if path not in listing.links and (root / path).is_dir()]


def _nearest_ignored_key_files(root: Path, listing: Listing) -> Iterator[Path]:
    folders = _ignored_folders(root, listing)
    for folder in islice(folders, _NEAREST_FOLDERS):
        _, subfolders, files = next(os.walk(root / folder), ("", [], []))
        yield from (root / folder / name for name in files if holds_secrets(f"{folder}/{name}"))
        if not holds_dependencies(root / folder):  # only its top may have the user's files, such as pip.conf
            paths = (f"{folder}/{name}" for name in subfolders)
            folders += (path for path in paths if not (root / path).is_symlink())


def _all_ignored_key_files(root: Path, listing: Listing) -> Iterator[Path]:
    """By the sandbox's search, which remembers the folders that have not changed."""
    for folder in _ignored_folders(root, listing):
        if not holds_dependencies(root / folder):
            for path in hidden_within(root, folder, PathScope(unreadable=MIXED_FILES), ()):
                files = (root / path).rglob("*") if (root / path).is_dir() else [root / path]
                yield from (file for file in files if holds_secrets(file.relative_to(root).as_posix()))


def _secrets_of(files: Iterable[Path]) -> Iterator[Setting]:
    for file in files:
        with suppress(OSError):
            if file.is_file() and file.stat().st_size <= _MAX_BYTES:
                yield from secrets_in(file.read_text("utf-8-sig", "replace"))


@lru_cache(maxsize=4)
def _secrets_in_history(top: Path, _refs: bytes) -> list[Setting]:
    globs = [glob.removeprefix("**/") for glob in (*KEY_FILES, *MIXED_FILES)]
    wanted = (f":(glob,icase)**/{glob}" for glob in globs if not glob.startswith("!"))
    spared = (f":(glob,icase,exclude)**/{glob[1:]}" for glob in globs if glob.startswith("!"))
    options = (
        "--all",
        "--full-history",
        "--format=",
        "--unified=0",
        "--no-textconv",
        "--no-ext-diff",
        "--no-color",
    )
    log = Git.at(top).output("log", "--patch", *options, "--", *wanted, *spared).decode("utf-8", "replace")
    return [*secrets_in("\n".join(re.findall(r"(?m)^\+(?!\+\+ )(.*)", log)))]
