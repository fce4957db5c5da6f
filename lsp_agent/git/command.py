"""Runs git's plumbing commands. These calls block."""

import os
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from lsp_agent import process
from lsp_agent.core.errors import UserError
from lsp_agent.workspace.git_layout import git_top

# Plumbing must run no hook, start no daemon and leave no shared index in the repository.
_QUIET = (
    f"core.hooksPath={os.devnull}",
    "core.fsmonitor=false",
    "core.splitIndex=false",
    "core.safecrlf=false",
    "core.quotePath=false",
)


class GitFailed(UserError):
    """Git ended with an error. The message has its own words."""


@dataclass(frozen=True)
class Git:
    program: Path
    top: Path  # of the work tree. All paths start here.
    variables: Mapping[str, str] = field(default_factory=dict)
    timeout: float | None = None  # seconds for each command

    @classmethod
    def at(cls, root: Path) -> "Git":
        """For the repository that holds a project, or else for the project's own folder."""
        program = process.program_on_path("git", root)
        if program is None:
            raise UserError("This needs git, which is not installed.")
        # A partial clone and git-lfs fetch what they lack.
        return cls(program, git_top(root) or root, process.users_credentials())

    def with_variables(self, **variables: Path) -> "Git":
        return replace(self, variables={**self.variables, **{k: str(v) for k, v in variables.items()}})

    def output(self, *arguments: str, stdin: bytes = b"") -> bytes:
        settings = [word for setting in _QUIET for word in ("-c", setting)]
        command = [str(self.program), *settings, *arguments]
        try:
            done = process.completed(command, self.top, self.variables, stdin, self.timeout)
        except subprocess.TimeoutExpired as error:
            raise GitFailed(f"git {arguments[0]} did not finish within {error.timeout:g} s.") from error
        if done.returncode:
            reason = " ".join(done.stderr.decode("utf-8", "replace").split())
            raise GitFailed(f"git {arguments[0]} failed: {reason[:500]}")
        return done.stdout

    def line(self, *arguments: str, stdin: bytes = b"") -> str:
        return os.fsdecode(self.output(*arguments, stdin=stdin)).removesuffix("\n")

    def fields(self, command: str, *arguments: str) -> list[str]:
        """The output of a command that takes `-z`."""
        return os.fsdecode(self.output(command, "-z", *arguments)).split("\0")[:-1]

    def commit_named(self, name: str) -> str | None:
        """None if the name is unknown, as HEAD is before the first commit."""
        self.output("rev-parse", "--git-dir")  # so that a refused repository is not taken for an empty one
        try:
            return self.line("rev-parse", "--verify", "--end-of-options", f"{name}^{{commit}}")
        except GitFailed:
            return None

    def own_file(self, name: str) -> Path:
        """Such as the index. A linked work tree keeps it elsewhere."""
        return self.top / self.line("rev-parse", "--git-path", name)

    def empty_tree(self) -> str:
        return self.line("hash-object", "-t", "tree", "--stdin")


def nul_separated(paths: list[str]) -> bytes:
    return b"".join(os.fsencode(path) + b"\0" for path in paths)
