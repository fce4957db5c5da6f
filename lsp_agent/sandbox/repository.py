"""Git as a command sees it: `git status` tells the truth, and no credential shows. These calls block."""

import os
import re
import shutil
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from lsp_agent import process
from lsp_agent.git.command import Git, GitFailed
from lsp_agent.sandbox.backends import Mount
from lsp_agent.workspace import checkout
from lsp_agent.workspace.git_layout import git_top

_CARRIED_OVER = re.compile(
    r"user\.(name|email)|init\.defaultbranch|core\.(autocrlf|eol)|safe\.directory|filter\.lfs\.\w+"
)
# Of a repository's own settings. Any other key may hold a credential.
_OF_A_REPOSITORY = re.compile(
    r"core\.(?!askpass|sshcommand|gitproxy).*|(extensions|index|status|filter)\..*|user\.(name|email)"
    r"|branch\..*\.(remote|merge)|(remote|submodule)\..*\.(url|fetch|active|promisor|partialclonefilter)"
)
_USER_IN_AN_ADDRESS = re.compile(r"(?<=://)[^/\s@]+@")
_GIT_SECONDS = 10
_SHARED_FILES = ("packed-refs", "shallow", "refs", "reftable", "info")


def global_config(root: Path, home: Path, cache: Path) -> str:
    """The user's settings that a commit or a status depends on."""
    settings = _settings(root, "--global", "--includes")
    kept = [(key, value) for key, value in settings if _CARRIED_OVER.fullmatch(key)]
    default = Path(os.environ.get("XDG_CONFIG_HOME", "~/.config"), "git/ignore")
    with suppress(OSError):
        ignored = Path(dict(settings).get("core.excludesfile", default)).expanduser()
        shutil.copyfile(ignored, home / ".gitignore")
        kept.append(("core.excludesfile", "~/.gitignore"))
    kept.append(("lfs.storage", str(cache / "lfs")))  # its filter writes there, also for a status
    return "".join(_config_entry(key, value) for key, value in kept)


@dataclass(frozen=True)
class Repository:
    root: Path  # of the project
    top: Path
    own: Path  # the git folder of this work tree
    common: Path  # the one that all work trees share

    @classmethod
    def of(cls, root: Path) -> "Repository | None":
        if (top := git_top(root)) is None:
            return None
        folders = _git(root, "rev-parse", "--absolute-git-dir", "--git-common-dir").splitlines()
        if len(folders) != 2:
            return None
        return cls(root, top, Path(folders[0]).resolve(), (root / folders[1]).resolve())

    def mounts(self, folder: Path, hidden: Collection[str]) -> list[Mount]:
        """Covers the real index and settings with those that the command is to see."""
        self._start(folder, hidden)
        pairs = [(self.own / "index", folder / "index"), (self.common / "config", folder / "config")]
        others = [*self.common.glob("config.worktree"), *self.common.glob("worktrees/*/config.worktree")]
        others += (head.with_name("config") for head in self.common.glob("modules/**/HEAD"))
        for number, real in enumerate(filter(Path.is_file, others)):
            self._copy_config(real, folder / f"config-{number}")
            pairs.append((real, folder / f"config-{number}"))
        return [(real, ("--ro-bind", ours, real)) for real, ours in pairs if ours.is_file()]

    def copy(self, folder: Path, hidden: Collection[str], work_tree: Path) -> None:
        """Gives a copy of the project a repository of its own, which borrows the real one's objects."""
        self._start(folder, hidden)
        self._copy_config(self.common / "config", folder / "config", without=("core.worktree", "core.bare"))
        sources = [self.common / name for name in _SHARED_FILES]
        for source in (*sources, self.own / "HEAD", *self.own.glob("sharedindex.*")):
            if source.is_dir():
                shutil.copytree(source, folder / source.name)
            elif source.is_file():
                shutil.copyfile(source, folder / source.name)
        (folder / "objects/info").mkdir(parents=True)
        (folder / "objects/info/alternates").write_bytes(os.fsencode(self.common / "objects") + b"\n")
        checkout.remove(work_tree / ".git")
        (work_tree / ".git").write_bytes(b"gitdir: " + os.fsencode(folder) + b"\n")

    def _copy_config(self, real: Path, ours: Path, without: Collection[str] = ()) -> None:
        settings = _settings(self.top, "--file", str(real))
        kept = (
            (key, value) for key, value in settings if _OF_A_REPOSITORY.fullmatch(key) and key not in without
        )
        text = "".join(_config_entry(key, value) for key, value in kept)
        ours.write_bytes(os.fsencode(_USER_IN_AN_ADDRESS.sub("", text)))

    def _start(self, folder: Path, hidden: Collection[str]) -> None:
        checkout.remove(folder)
        folder.mkdir()
        self._copy_config(self.common / "config", folder / "config")
        if not (self.own / "index").is_file():
            return
        shutil.copy2(self.own / "index", folder / "index")
        # Git would take what the sandbox hides for deleted.
        prefix = "" if self.root == self.top else f"{self.root.relative_to(self.top).as_posix()}/"
        tracked = tracked_files(self.top) if hidden or prefix else []
        unseen = [path for path in tracked if not path.startswith(prefix) or path[len(prefix) :] in hidden]
        if unseen:
            arguments = ("update-index", "--no-split-index", "--skip-worktree", "-z", "--stdin")
            _git(self.top, *arguments, index=folder / "index", stdin="\0".join(unseen))


def tracked_files(folder: Path) -> list[str]:
    """Their paths start at this folder."""
    return _git(folder, "ls-files", "-z").split("\0")[:-1]


def _settings(folder: Path, *source: str) -> list[tuple[str, str]]:
    entries = (
        entry.partition("\n") for entry in _git(folder, "config", *source, "--list", "--null").split("\0")
    )
    return [(key, value if has_value else "true") for key, has_value, value in entries]


def _config_entry(key: str, value: str) -> str:
    heading, _, name = key.rpartition(".")
    section, _, subsection = heading.partition(".")
    if subsection:
        section += f" {_quoted(subsection)}"
    return f"[{section}]\n\t{name} = {_quoted(value)}\n"


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'


def _git(folder: Path, *arguments: str, index: Path | None = None, stdin: str = "") -> str:
    """Git's output. It is empty if git is missing or fails, since a command can run without a repository."""
    if (program := process.program_on_path("git", folder)) is None:
        return ""
    git = Git(program, folder, {"GIT_INDEX_FILE": str(index)} if index else {}, _GIT_SECONDS)
    try:
        return os.fsdecode(git.output(*arguments, stdin=os.fsencode(stdin)))
    except (GitFailed, OSError):
        return ""
