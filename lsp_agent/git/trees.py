"""Names each version of a project by a git tree: the working files, the index, a commit or a patch's result.

New objects go to a folder of ours, which borrows the repository's, so nothing is written in the project.
These calls block.
"""

import codecs
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from lsp_agent.core.errors import UserError
from lsp_agent.core.text import first_few
from lsp_agent.git.command import Git, GitFailed, nul_separated
from lsp_agent.workspace.checkout import remove
from lsp_agent.workspace.disk import MAX_FILE_BYTES
from lsp_agent.workspace.git_layout import git_top
from lsp_agent.workspace.traversal import ALWAYS_IGNORED

MAX_UNTRACKED = 20_000
NO_FILE, LINK, SUBMODULE = "000000", "120000", "160000"


@dataclass(frozen=True)
class Entry:
    mode: str
    blob: str


@dataclass(frozen=True)
class Difference:
    path: str  # from the top of the repository
    old: Entry
    new: Entry


class Trees:
    def __init__(self, root: Path, folder: Path) -> None:
        """A tree stays readable for as long as `folder` is kept."""
        self.is_in_a_repository = git_top(root) is not None
        self._folder = folder
        git = Git.at(root)
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if self.is_in_a_repository:
            (folder / "objects/info").mkdir(parents=True, exist_ok=True)
            (folder / "objects/info/alternates").write_bytes(os.fsencode(git.own_file("objects")) + b"\n")
            self.git = git.with_variables(GIT_OBJECT_DIRECTORY=folder / "objects")
        else:
            git.output("init", "--bare", "--template=", str(folder))
            self.git = git.with_variables(GIT_DIR=folder, GIT_WORK_TREE=root)

    def working(self) -> str:
        """The files on disk: the tracked ones, and the untracked ones that are not ignored."""
        with self._index(copy_of=self.git.own_file("index")) as git:
            git.output("add", "--update")
            excluded = (f"--exclude={pattern}" for pattern in ALWAYS_IGNORED)
            untracked = git.fields("ls-files", "--others", "--exclude-standard", *excluded)
            if len(untracked) > MAX_UNTRACKED:
                raise UserError(
                    f"There are over {MAX_UNTRACKED:,} untracked files, such as {untracked[-1]}. "
                    "Name the generated ones in .gitignore."
                )
            # A nested repository is listed as a folder.
            wanted = [path for path in untracked if not path.endswith("/") and _is_small(git.top / path)]
            git.output("update-index", "--add", "--remove", "-z", "--stdin", stdin=nul_separated(wanted))
            return git.line("write-tree")

    def staged(self) -> str:
        """For `git commit --all`, git gives its hooks an index of their own."""
        named = os.environ.get("GIT_INDEX_FILE")
        with self._index(copy_of=self.git.top / named if named else self.git.own_file("index")) as git:
            return git.line("write-tree")

    def head(self) -> str:
        """Before the first commit, every file is new."""
        return self.git.commit_named("HEAD") or self.git.empty_tree()

    def merge_base(self, name: str) -> str:
        """Where this branch left the other. What an unfinished merge brings in is not its own work."""
        git = self.git
        is_shallow = git.line("rev-parse", "--is-shallow-repository") == "true"
        deepen = "`git fetch --unshallow`, or set `fetch-depth: 0` in actions/checkout"
        other = git.commit_named(name)
        if other is None:
            remote, _, branch = name.partition("/")
            if branch and remote in git.line("remote").split():
                flag = " --unshallow" if is_shallow else ""
                fetch = f"git fetch{flag} {remote} {branch}:refs/remotes/{name}"
                raise UserError(f"{name} is not in this clone. Run `{fetch}`.")
            advice = f" The clone is shallow: run {deepen}." if is_shallow else ""
            raise UserError(f"{name or 'An empty name'} names no commit in this clone.{advice}")
        ours = [commit for commit in map(git.commit_named, ("HEAD", "MERGE_HEAD")) if commit]
        with suppress(GitFailed):
            return git.line("merge-base", other, *ours)
        if is_shallow:
            raise UserError(f"This shallow clone lacks the commit where HEAD left {name}. Run {deepen}.")
        raise UserError(f"HEAD and {name} have no commit in common.")

    def patched(self, tree: str, patch: bytes) -> str:
        if patch.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            raise UserError("The patch is saved as UTF-16. Make it with `git diff --output=FILE`.")
        patch = patch.removeprefix(codecs.BOM_UTF8)
        if patch.count(b"\n") == patch.count(b"\r\n"):  # git ends its own lines with LF, so it was converted
            patch = patch.replace(b"\r\n", b"\n")
        if not patch.strip():
            return tree
        patch += b"" if patch.endswith(b"\n") else b"\n"
        with self.holding(tree) as git:
            try:
                git.output("apply", "--cached", "--whitespace=nowarn", stdin=patch)
            except GitFailed as error:
                with suppress(GitFailed):
                    git.output("apply", "--cached", "--reverse", "--check", stdin=patch)
                    raise UserError("The working tree has this patch already.") from error
                raise UserError(f"The patch does not apply to the working tree. {error}") from error
            return git.line("write-tree")

    def require_no_conflicts(self) -> None:
        unmerged = (line.partition("\t")[2] for line in self.git.fields("ls-files", "--unmerged"))
        if paths := [*dict.fromkeys(unmerged)]:
            names = ", ".join(first_few(paths, 5))
            raise UserError(f"Git has unresolved conflicts in {names}. Resolve and add them first.")

    def dirty_submodules(self) -> list[str]:
        """Those with edits of their own, which no tree of this repository holds."""
        if not (self.git.top / ".gitmodules").is_file():
            return []
        changed = _differences(self.git.fields("diff-files", "--raw", "--ignore-submodules=none"))
        return [each.path for each in changed if each.new.mode == SUBMODULE]

    def between(self, old: str, new: str) -> list[Difference]:
        return differences(self.git, old, new)

    def diff(self, old: str, new: str, prefix: str) -> str:
        """Of the files whose paths start so."""
        within = [f":(literal){prefix}"] if prefix else []
        return self.git.output("diff-tree", "-p", "--find-renames", old, new, "--", *within).decode(
            "utf-8", "replace"
        )

    def paths(self, tree: str, prefix: str) -> list[str]:
        """Those that start with the prefix, without it."""
        listed = self.git.fields("ls-tree", "-r", "--name-only", tree)
        return [path.removeprefix(prefix) for path in listed if path.startswith(prefix)]

    def is_sparse(self) -> bool:
        return self.git.line("config", "--type=bool", "--default=false", "core.sparseCheckout") == "true"

    @contextmanager
    def holding(self, tree: str) -> Iterator[Git]:
        """Git, with an index of ours that holds this tree."""
        with self._index(copy_of=None) as git:
            git.output("read-tree", tree)
            yield git

    @contextmanager
    def checked_out(self, tree: str, paths: list[str]) -> Iterator[Path]:
        """A folder with these files as a checkout would write them, line ends and git-lfs included."""
        folder = self._folder / f"files-{secrets.token_hex(4)}"
        try:
            with self.holding(tree) as git:
                prefix = f"--prefix={folder.as_posix()}/"
                git.output("checkout-index", prefix, "-z", "--stdin", stdin=nul_separated(paths))
            yield folder
        finally:
            remove(folder)

    @contextmanager
    def _index(self, copy_of: Path | None) -> Iterator[Git]:
        file = self._folder / f"index-{secrets.token_hex(4)}"
        if copy_of and copy_of.is_file():
            shutil.copy2(copy_of, file)  # by its time, git knows which of its stamps to distrust
        try:
            yield self.git.with_variables(GIT_INDEX_FILE=file)
        finally:
            file.unlink(missing_ok=True)


def differences(git: Git, old: str, new: str) -> list[Difference]:
    return _differences(git.fields("diff-tree", "-r", "--no-renames", "--ignore-submodules=none", old, new))


def _differences(fields: list[str]) -> list[Difference]:
    found = []
    for record, path in zip(fields[::2], fields[1::2], strict=True):
        old_mode, new_mode, old_blob, new_blob, _ = record.removeprefix(":").split()
        found.append(Difference(path, Entry(old_mode, old_blob), Entry(new_mode, new_blob)))
    return found


def _is_small(file: Path) -> bool:
    """A large untracked file, such as a data set, would be copied at every check."""
    with suppress(OSError):
        return file.lstat().st_size <= MAX_FILE_BYTES
    return False
