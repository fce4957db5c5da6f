"""One project's sandbox: the best that this machine offers, found by trying."""

import asyncio
import tempfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from lsp_agent import process
from lsp_agent.config.home import Home, project_key
from lsp_agent.config.settings import SandboxSettings, named_paths
from lsp_agent.core.errors import Refusal
from lsp_agent.core.tasks import Contract
from lsp_agent.core.text import FileText, digest
from lsp_agent.permissions import reads_everything
from lsp_agent.permissions.paths import readable_side
from lsp_agent.permissions.scripts import starting_folder
from lsp_agent.project.private import PrivateEnvironments
from lsp_agent.sandbox import lanes
from lsp_agent.sandbox.activation import (
    activated,
    cache_variables,
    for_a_new_environment,
    python_environments,
)
from lsp_agent.sandbox.bounds import Bounds, bounds_for
from lsp_agent.sandbox.contents import contents_of
from lsp_agent.sandbox.copy import Copy
from lsp_agent.sandbox.jails import BUBBLEWRAP, SEATBELT, Jail, Mount
from lsp_agent.sandbox.output import Output
from lsp_agent.sandbox.overlay import Overlay
from lsp_agent.sandbox.writes import Writes
from lsp_agent.workspace import checkout
from lsp_agent.workspace.git_layout import git_folders
from lsp_agent.workspace.snapshot import Snapshot
from lsp_agent.workspace.threads import to_its_end


@dataclass(frozen=True)
class Access:
    contract: Contract = field(default_factory=Contract)  # what it does not let a task read is not there
    network: bool = False
    exposed: tuple[Path, ...] = ()  # readable, though hidden otherwise
    variables: Mapping[str, str] = field(default_factory=dict)
    sees_orphans: bool = True  # ignored files that may have been built from a file that is gone since
    folder: str = "."  # the working directory, from the root
    environment: Path | None = None  # the Python environment to activate, wherever it lies
    collects_writes: bool = True
    # These are for installs.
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


@dataclass(frozen=True)
class _Way:
    view: type[Overlay | Copy]
    jail: Jail | None = None
    program: Path | None = None

    def line(self, bounds: Bounds, folder: Path, mounts: Sequence[Mount] = ()) -> list[str]:
        return [str(self.program), *self.jail.arguments(bounds, folder, mounts)] if self.jail else []


@dataclass(frozen=True)
class _Staged:
    root: Path
    line: list[str]
    variables: dict[str, str]
    writes: Writes | None


_IN_A_COPY = (_Way(Copy, BUBBLEWRAP), _Way(Copy, SEATBELT))
_WAYS = {"overlay": (_Way(Overlay, BUBBLEWRAP), *_IN_A_COPY), "copy": _IN_A_COPY, "unsandboxed": ()}


class Sandbox:
    """Ignored files and the folder that XDG_CACHE_HOME names last, for each name of a lane."""

    def __init__(
        self, root: Path, home: Home, settings: SandboxSettings, private: PrivateEnvironments | None = None
    ) -> None:
        self.private = private or PrivateEnvironments(root, home.cache)
        self._root = root
        self._home = home
        self._settings = settings
        self._lanes = home.cache / "sandbox" / project_key(root)
        self._way: _Way | None = None

    def prune(self, before: float) -> None:
        """This blocks."""
        lanes.remove_unused(self._lanes, before)

    async def is_confined(self) -> bool:
        return (await self._best_way()).jail is not None

    async def has_overlay(self) -> bool:
        return (await self._best_way()).view is Overlay

    async def describe(self) -> str:
        way = await self._best_way()
        where = "on an overlay" if way.view is Overlay else "in a copy"
        return f"{way.jail.name if way.jail else 'unsandboxed'}, {where}"

    async def run(
        self,
        snapshot: Snapshot,
        command: str | Sequence[str],
        *,
        lane: str,
        timeout: float | None,
        access: Access | None = None,
        output: Output | None = None,
        given: Callable[[Path], tuple[bytes, Mapping[str, str]]] = lambda _: (b"", {}),
    ) -> Ran:
        """Raises `Refusal` if it cannot start. With `output`, both streams go there as they come.

        A command that is one string is run by the shell.
        `given` makes its standard input and further variables, from the root as it will see it.
        """
        way, held, access = await self._best_way(), [], access or Access()
        start = access.folder
        if isinstance(command, str):
            start = starting_folder(command, start)
            command = await asyncio.to_thread(process.shell_line, command)
        if access.exposed or not reads_everything(access.contract):
            # What one command has built from the files that it could read must not reach one that cannot.
            lane += "." + digest(repr((readable_side(access.contract), access.exposed)))[:8]
        streams = (output, output) if output else (Output(), Output())
        try:
            await to_its_end(lambda: held.append(lanes.Lane(self._lanes, lane)))
            staged = await to_its_end(lambda: self._stage(way, held[0], snapshot, access, start))
            stdin, variables = given(staged.root)
            exit_code = await process.run(
                [*staged.line, *command],
                staged.root / access.folder,
                {**staged.variables, **variables},
                [s.add for s in streams],
                timeout,
                stdin,
            )
            written, left_out = await to_its_end(staged.writes.collect) if staged.writes else ({}, {})
        except OSError as error:
            raise Refusal("not_started", f"The command could not be run: {error}.") from error
        finally:
            for each in held:
                await to_its_end(each.release)
        printed, errors = ("", "") if output else (stream.take() for stream in streams)
        return Ran(exit_code, printed, errors, staged.root, written, left_out)

    def _stage(self, way: _Way, lane: lanes.Lane, snapshot: Snapshot, access: Access, start: str) -> _Staged:
        """Lay out the view. `start` is the folder whose environment the command is to have."""
        exposed = [*access.exposed, *named_paths(self._settings.readable, self._root)]
        private = self.private.find(snapshot)
        contents = contents_of(snapshot, access.contract, exposed, private.replaced)
        pythons = python_environments(private, start, access.environment)
        view: Overlay | Copy
        if access.fresh_copy:
            contents = contents.without_environments()
            view = Copy(lane, contents, pythons, access.fresh_copy)
        else:
            view = Overlay(lane, contents) if way.view is Overlay else Copy(lane, contents, pythons)
        if not access.sees_orphans:
            lanes.drop_orphans(lane, view.files, contents.files)
        view.prepare()
        checkout.remove(lane.folder / "tmp")
        cache, scratch = lane.own("cache"), lane.own("tmp")

        history = git_folders(self._root) if isinstance(view, Overlay) else []
        shows_history = reads_everything(access.contract)  # git holds the unreadable files too
        readable = [*view.readable, *(path for path in exposed if not path.is_relative_to(self._root))]
        readable += [*access.readable, *(each.folder for each in private.installations.values())]
        readable += history if shows_history else []
        writable = [*view.writable, *access.writable, cache, scratch]
        bounds = bounds_for(
            self._root, self._home, readable, writable, environments=pythons, network=access.network
        )
        covered = [(path, ("--tmpfs", path)) for path in history if path.is_dir() and not shows_history]
        line = way.line(bounds, view.root / access.folder, [*view.mounts, *covered])

        variables = process.for_commands(view.root, cache_variables(cache) | view.variables)
        if way.jail is SEATBELT:
            variables["TMPDIR"] = str(scratch)
        if access.fresh_copy:
            variables |= for_a_new_environment(view.root / start, variables["PATH"])
        else:
            variables |= activated(private, pythons, view.root, start, variables["PATH"])
        writes = None
        if access.collects_writes:
            writes = Writes(snapshot, view, contents.ignoring, contents.listing.files)
        return _Staged(view.root, line, {**variables, **access.variables}, writes)

    async def _best_way(self) -> _Way:
        self._way = self._way or await to_its_end(self._find_way)
        return self._way

    def _find_way(self) -> _Way:
        for way in _WAYS[self._settings.use]:
            assert way.jail
            found = replace(way, program=process.program_on_path(way.jail.program, self._root))
            with suppress(OSError):
                if found.program and self._holds(found):
                    return found
        return _Way(Copy)

    def _holds(self, way: _Way) -> bool:
        """Whether a program runs this way, and its write does not get out."""
        self._lanes.mkdir(mode=0o700, parents=True, exist_ok=True)
        folder = Path(tempfile.mkdtemp(dir=self._lanes)).resolve()
        real, upper, work = (folder / name for name in ("real", "upper", "work"))
        for each in (real, upper, work):
            each.mkdir()
        mounts = [(real, ("--overlay-src", real, "--overlay", upper, work, real))] * (way.view is Overlay)
        line = way.line(bounds_for(self._root, self._home, [real], []), real, mounts)
        try:
            return process.succeeds([*line, "/bin/sh", "-c", "echo > mark; true"], real) and not any(
                real.iterdir()
            )
        finally:
            checkout.remove(folder)
