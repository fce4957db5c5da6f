"""Runs package managers in the sandbox, so that they fill a private environment and never the user's."""

import asyncio
import json
import os
import re
import shutil
import stat
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from lsp_agent import process
from lsp_agent.core.errors import ToolError
from lsp_agent.core.tasks import PathScope
from lsp_agent.core.terminal_output import plain
from lsp_agent.core.text import digest
from lsp_agent.project import package_index
from lsp_agent.project.environments import interpreter, site_packages
from lsp_agent.project.files import folder_of, join
from lsp_agent.project.installers import Step
from lsp_agent.project.manifests import is_lock
from lsp_agent.project.private import Installation, programs_folder
from lsp_agent.project.sites import Site, content_key, manifests_by_site
from lsp_agent.sandbox.output import Output
from lsp_agent.sandbox.runner import Access, Ran, Sandbox
from lsp_agent.system.files import link, unlink
from lsp_agent.system.launchers import MAX_LAUNCHER_BYTES, repointed
from lsp_agent.workspace import checkout
from lsp_agent.workspace.cancellation import run_to_completion
from lsp_agent.workspace.snapshot import Snapshot

WORKDIR = "install"
_SECONDS = 1800
# pip prints a hundred such lines, which would crowd out the reason for a failure.
_PROGRESS = re.compile(
    r"(?m)^ *(Requirement already satisfied:|Downloading|Using cached|Moving to|from /|━).*\n"
)


class InstallFailed(Exception):
    def __init__(self, reason: str, output: str = "") -> None:
        super().__init__(reason)
        self.output = output


def with_the_index(access: Access, managers: Iterable[str], sandbox: Sandbox, snapshot: Snapshot) -> Access:
    """Add what an install needs. Only one that has the network gets the index's settings. This blocks."""
    cache = sandbox.private.downloads()
    variables = dict(access.variables)
    for manager in managers:
        variables |= package_index.install_variables(manager, cache)
    access = replace(access, variables=variables, writable=(*access.writable, cache))
    if not access.network:
        return access
    variables |= package_index.credentials(snapshot)
    return replace(access, variables=variables, readable=package_index.settings_files())


async def install(
    sandbox: Sandbox, snapshot: Snapshot, site: Site, steps: Sequence[Step], path_scope: PathScope
) -> None:
    """Make the private environment for a snapshot's manifests. Raises `InstallFailed`."""
    folder = await asyncio.to_thread(sandbox.private.new_folder)
    job = _Install(sandbox, snapshot, site, folder, Access(path_scope, network=True))
    try:
        await job.run(steps)
    except BaseException as error:
        await run_to_completion(lambda: sandbox.private.discard(folder))
        if isinstance(error, OSError | ToolError):
            raise InstallFailed(str(error).rstrip(".")) from error
        raise


class _Install:
    def __init__(
        self, sandbox: Sandbox, snapshot: Snapshot, site: Site, folder: Path, access: Access
    ) -> None:
        self._sandbox = sandbox
        self._snapshot = snapshot
        self._site = site
        self._folder = folder
        self._access = access
        self._locks: dict[str, str] = {}

    async def run(self, steps: Sequence[Step]) -> None:
        managers = [step.manager for step in steps]
        access = await asyncio.to_thread(
            with_the_index, self._access, managers, self._sandbox, self._snapshot
        )
        if self._site.language == "python":
            replaces = await self._install_python(steps, access)
        else:
            replaces = await self._install_node(steps[0], access)
        await run_to_completion(lambda: self._record(replaces))

    async def _install_python(self, steps: Sequence[Step], access: Access) -> list[str]:
        """Start from a copy of the user's environment, so that the result is what they would get."""
        root, folder = self._snapshot.root, self._folder
        variables = {**access.variables, "UV_PROJECT_ENVIRONMENT": str(folder)}
        access = replace(access, variables=variables, writable=(*access.writable, folder))
        start = await asyncio.to_thread(self._starting_environment)
        if not await run_to_completion(lambda: _copy_environment(start, folder)) and steps[0].manager != "uv":
            python = await asyncio.to_thread(interpreter, start)
            command = [str(python), "-m", "venv", "--system-site-packages", "--without-pip", str(folder)]
            await self._run(command, replace(access, environment=start), "python -m venv")
        for step in steps:
            python = await asyncio.to_thread(interpreter, folder)
            if step.manager != "uv" and not python.is_relative_to(folder):
                raise InstallFailed(f"{self._site.place} has no working interpreter")
            ran = await self._run(
                step.words(str(python)), replace(access, folder=step.folder, environment=folder), str(step)
            )
            await asyncio.to_thread(_point_at_the_project, folder, ran.root, root)
        if self._site.place.is_relative_to(root):
            return [self._site.place.relative_to(root).as_posix()]
        return [join(step.folder, ".venv") for step in steps if step.manager == "uv"][:1]

    async def _install_node(self, step: Step, access: Access) -> list[str]:
        """Install in a copy of the draft, and then keep only its node_modules folders."""
        await self._run(
            step.words(""), replace(access, folder=step.folder, fresh_copy=self._folder), str(step)
        )
        return await run_to_completion(self._keep_only_modules)

    async def _run(self, words: list[str], access: Access, name: str) -> Ran:
        program = await asyncio.to_thread(process.program_on_path, words[0], self._snapshot.root)
        output = Output(2**20)
        ran = await self._sandbox.run(
            self._snapshot,
            [str(program or words[0]), *words[1:]],
            workdir=WORKDIR,
            timeout=_SECONDS,
            access=access,
            output=output,
        )
        if ran.exit_code != 0:
            how = "ran out of time" if ran.exit_code is None else f"failed with exit code {ran.exit_code}"
            printed = await asyncio.to_thread(plain, output.take())
            raise InstallFailed(f"`{name}` {how}", _PROGRESS.sub("", printed))
        self._locks |= {path: text for path, text in ran.written.items() if is_lock(path) and text}
        return ran

    def _starting_environment(self) -> Path:
        """The user's, unless they have accepted an earlier change and not installed it yet."""
        earlier = self._sandbox.private.find(self._snapshot.without_draft()).installations.get(self._site)
        return earlier.folder if earlier else self._site.place

    def _manifests(self, snapshot: Snapshot) -> list[str]:
        return manifests_by_site(snapshot, self._sandbox.private.find(snapshot).workspace).get(self._site, [])

    def _keep_only_modules(self) -> list[str]:
        for path, status in checkout.walk(self._folder, lambda path: not path.endswith("node_modules")):
            if not stat.S_ISDIR(status.st_mode):
                unlink(self._folder / path)
        paths = {join(folder_of(path), "node_modules") for path in self._manifests(self._snapshot)}
        # Where the user has such a folder and the install made none, an empty one hides theirs.
        kept = [p for p in sorted(paths) if (self._folder / p).is_dir() or (self._snapshot.root / p).is_dir()]
        for path in kept:
            checkout.reach(self._folder, f"{path}/file")
        return kept

    def _record(self, replaces: list[str]) -> None:
        """Both the drafted manifests and those with the new lock files lead to this environment."""
        before = self._snapshot
        after = before.with_texts(self._locks)
        keys = {content_key(each, self._site, self._manifests(each)) for each in (before, after)}
        locks = {path: (digest(before.text(path)), text) for path, text in self._locks.items()}
        self._sandbox.private.add(self._site, keys, Installation(self._folder, tuple(replaces), locks))


def _copy_environment(source: Path, copy: Path) -> bool:
    """Copy a virtual environment. Returns whether the source was one."""
    if not (source / "pyvenv.cfg").is_file():
        return False
    shutil.copytree(source, copy, symlinks=True, dirs_exist_ok=True)
    # A link to another place in the source would let the install write there.
    for path, status in checkout.walk(copy, lambda _: True):
        if stat.S_ISLNK(status.st_mode):
            _mend_link(source, copy, path)
    for program in programs_folder(copy).glob("*"):
        if program.is_file() and not program.is_symlink() and program.stat().st_size < MAX_LAUNCHER_BYTES:
            _point_at_the_copy(program, source, copy)
    return True


def _point_at_the_copy(program: Path, source: Path, copy: Path) -> None:
    """Make a copied script or launcher start the copy's Python, which has the draft's dependencies."""
    data = program.read_bytes()
    spellings = {source.resolve(), source}
    if data.startswith(b"#!"):
        for name in spellings:
            data = data.replace(os.fsencode(name), os.fsencode(copy))
        program.write_bytes(data)
    elif program.suffix.lower() == ".exe":
        launcher = repointed(data, map(programs_folder, spellings), program.parent)
        if launcher is None:
            raise InstallFailed(
                f"{program.name} cannot be made to use a copy of {source}. Reinstall it with pip or uv"
            )
        program.write_bytes(launcher)


def _mend_link(source: Path, copy: Path, path: str) -> None:
    """Make a link that stays inside the source stay inside the copy, and any other lead where it did."""
    target = Path(os.path.normpath((source / path).parent / (source / path).readlink()))
    inside = next((top for top in (source, source.resolve()) if target.is_relative_to(top)), None)
    (copy / path).unlink()
    wanted = copy / target.relative_to(inside) if inside else target
    if not link(copy / path, wanted, is_folder=target.is_dir()):
        raise InstallFailed(f"no link can be made for {path} in a copy of {source}")


def _point_at_the_project(environment: Path, view: Path, root: Path) -> None:
    """Make editable installs name the real project, as the user's do. Each view leads that to the draft."""
    spellings = {str(view): str(root), json.dumps(str(view))[1:-1]: json.dumps(str(root))[1:-1]}
    for packages in site_packages(environment) if view != root else ():
        for file in (*packages.glob("*.pth"), *packages.glob("_*editable*.py")):
            if not file.is_symlink():
                data = file.read_bytes()
                for old, new in spellings.items():
                    data = data.replace(os.fsencode(old), os.fsencode(new))
                file.write_bytes(data)
