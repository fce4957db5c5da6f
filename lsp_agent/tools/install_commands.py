"""Recognises the model's install commands, and runs them so that the user's environment stays as it is."""

import asyncio
import re
from dataclasses import dataclass, replace
from pathlib import Path

from lsp_agent.core.errors import ToolError
from lsp_agent.permissions.scripts import Invocation, parse_script, starting_folder
from lsp_agent.project import package_index
from lsp_agent.project.files import join
from lsp_agent.project.manifests import manifest_language
from lsp_agent.sandbox import Access, Output, Ran
from lsp_agent.sandbox.installs import WORKDIR, with_the_index
from lsp_agent.tools.context import Context
from lsp_agent.workspace.cancellation import run_to_completion
from lsp_agent.workspace.snapshot import Snapshot

_NODE_VERBS = {"install", "i", "add", "ci", "uninstall", "remove", "rm", "update", "up", "upgrade", "dedupe"}
_PYTHON_VERBS = {"add", "remove", "install", "uninstall", "update", "sync", "lock"}
_VERBS = {
    **dict.fromkeys(("npm", "pnpm", "yarn"), _NODE_VERBS),
    **dict.fromkeys(("uv", "uv pip", "pip", "poetry", "pdm", "pipenv", "conda"), _PYTHON_VERBS),
}
# These install where the project is. The others install into whichever environment is active.
_IN_THE_PROJECT = {"uv", "npm", "pnpm", "yarn"}
_TAKE_A_VALUE = {"-C", "-F", "-w", "--dir", "--directory", "--filter", "--prefix", "--project", "--workspace"}
_RUNS_NO_SCRIPTS = re.compile(r"\block\b|--(ignore-scripts|no-sync|no-build|frozen\b(?!-)|dry-run|\S*-only)")


@dataclass(frozen=True)
class InstallCommand:
    text: str
    managers: frozenset[str]
    is_alone: bool  # it runs nothing else
    needs_a_copy: bool
    where: str  # tells the model what the command can reach, and what stays of it


async def install_command(text: str, context: Context, *, network: bool) -> InstallCommand | None:
    """Recognise an install. Raises `ToolError` for one that cannot be kept from the user's environment."""
    script = await asyncio.to_thread(parse_script, text)
    managers = frozenset(filter(None, map(_manager, (*script.written, *script.hidden))))
    if not managers:
        return None
    is_confined = await context.sandbox.is_confined()
    if not is_confined and managers - _IN_THE_PROJECT:
        raise ToolError(
            "not_permitted",
            "With no sandbox, this would change the user's own environment.",
            "Edit the project's manifest instead: the dependencies of a draft are installed privately.",
        )
    is_alone = script.is_plain and all(_manager(each) or each.program == "cd" for each in script.written)
    if network and is_confined and not is_alone and await asyncio.to_thread(_has_own_index, context.snapshot):
        raise ToolError(
            "not_permitted",
            "Only an install by itself is given the settings of the user's package index.",
            "Run the install as a command of its own, with no pipe.",
        )
    # An overlay takes the writes, but pnpm refuses a node_modules that was filled from another store.
    is_shielded = await context.sandbox.has_overlay() and "pnpm" not in managers
    needs_a_copy = managers <= _IN_THE_PROJECT and not is_shielded
    needs_a_copy = needs_a_copy and await asyncio.to_thread(_has_environments, context)
    where = ""
    if is_confined and not network:
        where = "no network: set network to download packages"
    elif needs_a_copy or managers - _IN_THE_PROJECT:
        where = "a scratch environment: checkers and tests get only what the manifests name"
    return InstallCommand(text, managers, is_alone, needs_a_copy, where)


async def run_install(
    command: InstallCommand, context: Context, access: Access, timeout: float, output: Output
) -> Ran:
    sandbox, snapshot = context.sandbox, context.snapshot
    is_approved = access.network or not await sandbox.is_confined()
    asked = replace(access, network=is_approved and command.is_alone)
    given = await asyncio.to_thread(with_the_index, asked, command.managers, sandbox, snapshot)
    scratch = await asyncio.to_thread(sandbox.private.new_folder) if command.needs_a_copy else None
    access = replace(given, network=access.network, fresh_copy=scratch)
    try:
        workdir = WORKDIR if scratch else "shell"
        ran = await sandbox.run(
            snapshot, command.text, workdir=workdir, timeout=timeout, access=access, output=output
        )
    finally:
        if scratch:
            await run_to_completion(lambda: sandbox.private.discard(scratch))
    if (
        is_approved
        and ran.exit_code == 0
        and context.approve_install
        and not _RUNS_NO_SCRIPTS.search(command.text)
    ):
        await context.approve_install(*await asyncio.to_thread(_installed_manifests, command, snapshot, ran))
    return ran


def _installed_manifests(command: InstallCommand, snapshot: Snapshot, ran: Ran) -> tuple[Snapshot, list[str]]:
    """Give the snapshot with the manifests that the command wrote, and those that it may have installed."""
    written = {path: text for path, text in ran.written.items() if manifest_language(path)}
    names = ["pyproject.toml"] if "uv" in command.managers else []
    names += ["package.json"] if command.managers & {"npm", "pnpm"} else []
    after = snapshot.with_texts(written)
    return after, [*written, *(join(starting_folder(command.text), name) for name in names)]


def _manager(invocation: Invocation) -> str | None:
    program, words = invocation.program, [word or "" for word in invocation.words[1:]]
    if re.fullmatch(r"python[\d.]*|py", program) and words[:1] == ["-m"] and words[1:]:
        program, words = words[1], words[2:]
    program = re.sub(r"[\d.]+$", "", program)  # as in pip3
    earlier = ["", *words]
    plain = [
        w for w, before in zip(words, earlier, strict=False) if w[:1] != "-" and before not in _TAKE_A_VALUE
    ]
    if program == "uv" and plain[:1] == ["pip"]:
        program, plain = "uv pip", plain[1:]
    if program == "yarn" and not words:
        return program
    return program if plain and plain[0] in _VERBS.get(program, ()) else None


def _has_own_index(snapshot: Snapshot) -> bool:
    in_the_home = [file for file in package_index.settings_files() if file.is_relative_to(Path.home())]
    return bool(in_the_home or package_index.credentials(snapshot))


def _has_environments(context: Context) -> bool:
    """With none to protect, what a command installs may stay in the shell's view."""
    private = context.sandbox.private.find(context.snapshot)
    places = (package.environment for package in private.workspace.packages)
    return bool(private.installations) or any(p and p.is_relative_to(context.snapshot.root) for p in places)
