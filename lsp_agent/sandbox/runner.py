"""Runs commands in one project's sandbox, with the best backend that works on this machine."""

import asyncio
import os
import re
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from lsp_agent import process
from lsp_agent.config.home import Home
from lsp_agent.config.settings import SandboxSettings, named_paths
from lsp_agent.core.errors import ToolError
from lsp_agent.core.tasks import PathScope
from lsp_agent.core.text import FileText, digest
from lsp_agent.permissions import reads_everything
from lsp_agent.permissions.paths import readable_side
from lsp_agent.permissions.scripts import starting_folder
from lsp_agent.project.private import PrivateEnvironments
from lsp_agent.sandbox import seatbelt, work_directory
from lsp_agent.sandbox.activation import (
    activated,
    cache_variables,
    cargo_variables,
    corepack_variables,
    for_a_new_environment,
    offline_pnpm_variables,
    python_environments,
)
from lsp_agent.sandbox.backends import BUBBLEWRAP, SEATBELT, Backend, Mount
from lsp_agent.sandbox.contents import contents_of
from lsp_agent.sandbox.copy import Copy
from lsp_agent.sandbox.diagnosis import cause_and_remedy
from lsp_agent.sandbox.output import Output
from lsp_agent.sandbox.overlay import Overlay
from lsp_agent.sandbox.policy import Policy, policy_for
from lsp_agent.sandbox.private_home import linked_home, make_home
from lsp_agent.sandbox.repository import Repository
from lsp_agent.sandbox.writes import Writes
from lsp_agent.system.files import explained
from lsp_agent.workspace import checkout
from lsp_agent.workspace.cancellation import run_to_completion
from lsp_agent.workspace.git_layout import git_folders
from lsp_agent.workspace.snapshot import Snapshot


@dataclass(frozen=True)
class Access:
    path_scope: PathScope = field(default_factory=PathScope)  # what it does not let a task read is not there
    network: bool = False
    exposed: tuple[Path, ...] = ()  # readable, though hidden otherwise
    variables: Mapping[str, str] = field(default_factory=dict)
    sees_orphans: bool = True  # ignored files that may have been built from a file that is gone since
    folder: str = "."  # the working directory, from the root
    environment: Path | None = None  # the Python environment to activate, wherever it lies
    collects_writes: bool = True
    searched_first: Mapping[str, Path] = field(default_factory=dict)  # folders, by a variable such as PATH
    reports: str = ""  # a glob, from the working directory, for the files to read once it has written them
    readable: tuple[Path, ...] = ()  # outside the project
    writable: tuple[Path, ...] = ()
    fresh_copy: Path | None = None  # run in a copy in this folder, which has none of the user's environments


@dataclass(frozen=True)
class Ran:
    exit_code: int | None  # None when it ran out of time
    output: str
    errors: str
    root: Path  # the project, as the command saw it
    written: dict[str, FileText | None]  # without build output
    left_out: dict[str, str]  # the files that cannot join a draft, each with its reason
    seconds: float = 0
    reports: tuple[bytes, ...] = ()


@dataclass(frozen=True)
class _Way:
    view: type[Overlay | Copy]
    backend: Backend | None = None
    program: Path | None = None

    def line(self, policy: Policy, folder: Path, mounts: Sequence[Mount] = ()) -> list[str]:
        return [str(self.program), *self.backend.arguments(policy, folder, mounts)] if self.backend else []


@dataclass(frozen=True)
class _Staged:
    root: Path
    line: list[str]
    variables: dict[str, str]
    writes: Writes | None
    files: Path  # where its writes to the project land


_IN_A_COPY = (_Way(Copy, BUBBLEWRAP), _Way(Copy, SEATBELT))
_WAYS = {"overlay": (_Way(Overlay, BUBBLEWRAP), *_IN_A_COPY), "copy": _IN_A_COPY, "unsandboxed": ()}


class Sandbox:
    """Ignored files and the folder that XDG_CACHE_HOME names last, for each work directory."""

    def __init__(
        self, root: Path, home: Home, settings: SandboxSettings, private: PrivateEnvironments | None = None
    ) -> None:
        self.private = private or PrivateEnvironments(root, home.cache)
        self._root = root
        self._home = home
        self._settings = settings
        self._workdirs = work_directory.parent_for(home.cache, root)
        self._way: _Way | None = None
        self._finding = asyncio.Lock()
        self._failure: tuple[str | None, str] = None, ""  # the last program that was tried, and its complaint

    def prune(self, before: float) -> None:
        """This blocks."""
        work_directory.remove_unused(self._workdirs, before)

    async def is_confined(self) -> bool:
        return (await self._best_way()).backend is not None

    async def has_overlay(self) -> bool:
        return (await self._best_way()).view is Overlay

    async def has_its_own_loopback(self) -> bool:
        """Whether two commands with no network can listen on one port."""
        return (await self._best_way()).backend is BUBBLEWRAP

    async def why_unconfined(self) -> str:
        await self._best_way()
        if self._settings.use == "unsandboxed":
            return "That is set by sandbox.use"
        return cause_and_remedy(*self._failure)

    async def describe(self) -> str:
        way = await self._best_way()
        where = "on an overlay" if way.view is Overlay else "in a copy"
        return f"{way.backend.name if way.backend else 'unsandboxed'}, {where}"

    async def run(
        self,
        snapshot: Snapshot,
        command: str | Sequence[str],
        *,
        workdir: str,
        timeout: float | None,
        access: Access | None = None,
        output: Output | None = None,
        given: Callable[[Path], tuple[bytes, Mapping[str, str]]] = lambda _: (b"", {}),
    ) -> Ran:
        """Raises `ToolError` if it cannot start. With `output`, both streams go there as they come.

        A command that is one string is run by the shell.
        `given` makes its standard input and further variables, from the root as it will see it.
        """
        way = await self._best_way()
        held = []
        access = access or Access()
        start = access.folder
        script = command if isinstance(command, str) else ""
        for_the_shell: dict[str, str] = {}
        if isinstance(command, str):
            start = starting_folder(command, start)
            shell = await asyncio.to_thread(process.shell_for, self._root)
            command, for_the_shell = shell.invocation(command)
        if access.exposed or not reads_everything(access.path_scope):
            # What one command has built from the files that it could read must not reach one that cannot.
            workdir += "." + digest(repr((readable_side(access.path_scope), access.exposed)))[:8]
        streams = (output, output) if output else (Output(), Output())
        try:
            await run_to_completion(
                lambda: held.append(work_directory.WorkDirectory(self._workdirs, workdir))
            )
            staged = await run_to_completion(
                lambda: self._stage(way, held[0], snapshot, access, start, script)
            )
            stdin, variables = given(staged.root)
            began = time.monotonic()
            exit_code = await process.run(
                [*staged.line, *command],
                staged.root / access.folder,
                {**staged.variables, **variables, **for_the_shell},
                [s.add for s in streams],
                timeout,
                stdin,
            )
            seconds = time.monotonic() - began
            reports = await run_to_completion(
                lambda: tuple(map(Path.read_bytes, _reports(staged.files, access)))
            )
            written, left_out = await run_to_completion(staged.writes.collect) if staged.writes else ({}, {})
        except OSError as error:
            raise ToolError("not_started", f"The command could not be run: {error}.") from error
        finally:
            for each in held:
                await run_to_completion(each.release)
        printed, errors = ("", "") if output else (stream.take() for stream in streams)
        return Ran(exit_code, printed, errors, staged.root, written, left_out, seconds, reports)

    def _stage(
        self,
        way: _Way,
        workdir: work_directory.WorkDirectory,
        snapshot: Snapshot,
        access: Access,
        start: str,
        script: str,
    ) -> _Staged:
        """Lays out the view. `start` is the folder whose environment the command is to have.

        A script gets a home and a repository. A checker needs neither, and must start quickly.
        """
        exposed = [*access.exposed, *named_paths(self._settings.readable, self._root)]
        private = self.private.find(snapshot)
        contents = contents_of(snapshot, access.path_scope, exposed, private.replaced)
        pythons = python_environments(private, start, access.environment)
        view: Overlay | Copy
        if access.fresh_copy:
            contents = contents.without_environments()
            view = Copy(workdir, contents, pythons, access.fresh_copy)
        else:
            view = Overlay(workdir, contents) if way.view is Overlay else Copy(workdir, contents, pythons)
        if not access.sees_orphans:
            work_directory.drop_orphans(workdir, view.files, contents.files)
        try:
            view.prepare()
        except OSError as error:
            message = f"The project could not be copied to {view.files}: {explained(error)}."
            raise ToolError("not_started", message) from error
        if isinstance(view, Copy) and re.search(r"\btox\b", script):
            view.take_tox_environments(start)
        for report in _reports(view.files, access):
            report.unlink()
        checkout.remove(workdir.folder / "tmp")
        cache = workdir.own("cache")
        scratch = workdir.own("tmp")

        history = git_folders(self._root) if isinstance(view, Overlay) else []
        shows_history = reads_everything(access.path_scope)  # git holds the unreadable files too
        readable = [*view.readable, *(path for path in exposed if not path.is_relative_to(self._root))]
        readable += [*access.readable, *(each.folder for each in private.installations.values())]
        readable += history if shows_history else []
        writable = [*view.writable, *access.writable, cache, scratch]
        mounts = [*view.mounts]
        mounts += [(path, ("--tmpfs", path)) for path in history if path.is_dir() and not shows_history]

        has_a_home = bool(script) and not access.fresh_copy  # an install is given the user's index settings
        home, git = workdir.folder / "home", workdir.folder / "git"
        # Under bubblewrap the real home is empty. Seatbelt can only refuse its files, which programs mind.
        if has_a_home or way.backend is SEATBELT:
            make_home(home, self._root, cache, with_git=has_a_home)
            writable.append(home)
        if has_a_home and shows_history and (repository := Repository.of(self._root)):
            if isinstance(view, Overlay):
                mounts += repository.mounts(git, contents.hidden)
            elif repository.top == self._root:
                repository.copy(git, contents.hidden, view.root)
                readable.append(repository.common / "objects")
                writable.append(git)
        policy = policy_for(
            self._root, self._home, readable, writable, environments=pythons, network=access.network
        )

        caches = cache_variables(cache) | cargo_variables(cache)
        variables = process.for_commands(view.root, caches | view.variables)
        if has_a_home:
            variables |= corepack_variables()
        if not access.network:
            variables |= offline_pnpm_variables(self._root, script)
        if has_a_home or way.backend is SEATBELT:
            real_home = Path.home().resolve()
            if way.backend is BUBBLEWRAP and real_home in policy.hidden and real_home != self._root:
                mounts.append((real_home, ("--bind", home, real_home)))
            else:
                variables |= linked_home(home, (*policy.readable, *policy.links))
        line = way.line(policy, view.root / access.folder, mounts)
        if way.backend is SEATBELT:
            variables |= seatbelt.variables(scratch, cache)
            variables["PATH"] = os.pathsep.join([str(seatbelt.make_shims(scratch)), variables["PATH"]])
        if access.fresh_copy:
            variables |= for_a_new_environment(view.root / start, variables["PATH"])
        else:
            variables |= activated(private, pythons, view.root, start, variables["PATH"])
        for name, folder in access.searched_first.items():
            earlier = variables.get(name) or os.environ.get(name)
            variables[name] = os.pathsep.join(filter(None, (str(folder), earlier)))
        writes = None
        if access.collects_writes:
            writes = Writes(snapshot, view, contents.ignoring, contents.listing.files)
        return _Staged(view.root, line, {**variables, **access.variables}, writes, view.files)

    async def _best_way(self) -> _Way:
        async with self._finding:  # a monorepo's checkers all ask at once
            self._way = self._way or await run_to_completion(self._find_way)
        return self._way

    def _find_way(self) -> _Way:
        for way in _WAYS[self._settings.use]:
            assert way.backend
            found = replace(way, program=process.program_on_path(way.backend.program, self._root))
            if found.program is None:
                continue
            try:
                complaint = self._complaint(found)
            except (OSError, subprocess.SubprocessError) as error:
                complaint = str(error) if isinstance(error, OSError) else "it does not answer"
            if complaint is None:
                return found
            self._failure = way.backend.program, complaint
        return _Way(Copy)

    def _complaint(self, way: _Way) -> str | None:
        """None if a program runs this way, and its write does not get out."""
        self._workdirs.mkdir(mode=0o700, parents=True, exist_ok=True)
        folder = Path(tempfile.mkdtemp(dir=self._workdirs)).resolve()
        real, upper, work = (folder / name for name in ("real", "upper", "work"))
        for each in (real, upper, work):
            each.mkdir()
        mounts = (
            [(real, ("--overlay-src", real, "--overlay", upper, work, real))] if way.view is Overlay else []
        )
        line = way.line(policy_for(self._root, self._home, [real], []), real, mounts)
        try:
            done = process.completed([*line, "/bin/sh", "-c", "echo > mark; true"], real, {}, timeout=10)
            if done.returncode:
                said = done.stderr.decode("utf-8", "replace").strip().partition("\n")[0]
                return said[:200] or f"exit code {done.returncode}"
            return "it let a write through" if any(real.iterdir()) else None
        finally:
            checkout.remove(folder)


def _reports(files: Path, access: Access) -> list[Path]:
    """A link could lead to a file that the command itself may not read."""
    found = (files / access.folder).glob(access.reports) if access.reports else ()
    return sorted(file for file in found if file.is_file() and file.resolve().is_relative_to(files))
