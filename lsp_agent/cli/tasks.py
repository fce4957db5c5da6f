"""The commands that make a draft, `fix`, `run` and `init`, and `undo` for one that was written."""

import argparse
import asyncio
import re
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from lsp_agent.app.app import App
from lsp_agent.app.history import History
from lsp_agent.app.places import named_place
from lsp_agent.cli.globs import path_scope_of, unmatched
from lsp_agent.cli.job import Job, current_folder
from lsp_agent.cli.progress import Progress
from lsp_agent.cli.terminal import Terminal
from lsp_agent.core.commands import CONTINUE, FIX_CHANGES, Fix, Init, Run, Scope, Undo
from lsp_agent.core.errors import UserError
from lsp_agent.core.images import attached_image, is_named_as_an_image, media_type_of
from lsp_agent.core.tasks import Attachment
from lsp_agent.project.root import find_root, package_folder
from lsp_agent.workspace.git_layout import nested_repository


async def fix(arguments: argparse.Namespace, root: Path, terminal: Terminal) -> int:
    if arguments.since is not None:
        if not re.fullmatch(r"\S+", arguments.since):
            raise UserError("--since takes a branch, a tag or a commit.")
        return await Job(arguments, terminal).carry_out(Run(root, f"{FIX_CHANGES} {arguments.since}"))
    return await Job(arguments, terminal).carry_out(await asyncio.to_thread(_fix_of, arguments.places, root))


async def run(arguments: argparse.Namespace, root: Path, terminal: Terminal) -> int:
    if arguments.resume:
        root = await asyncio.to_thread(History(root).root_of, arguments.resume)
    path_scope = None
    if arguments.read or arguments.edit:
        read, edit = arguments.read or (), arguments.edit or ()
        path_scope = await asyncio.to_thread(path_scope_of, read, edit, root)
        for glob in await asyncio.to_thread(unmatched, (*read, *edit), root):
            terminal.say(f"{glob} matches no file yet.", "yellow")
    command = Run(
        root,
        CONTINUE if arguments.objective is None else arguments.objective,
        path_scope=path_scope,
        session=arguments.resume,
        attachments=tuple(map(_attachment, arguments.attach or ())),
    )
    if arguments.plan:
        command = replace(command, intent="plan")
    return await Job(arguments, terminal).carry_out(command)


async def init(arguments: argparse.Namespace, root: Path, terminal: Terminal) -> int:
    return await Job(arguments, terminal).carry_out(Init(root))


async def undo(arguments: argparse.Namespace, root: Path, terminal: Terminal) -> int:
    app = App(Progress(terminal).show, None, "terminal", starts=current_folder)
    try:
        await app.handle(Undo(root, arguments.session, arguments.turn))
        await app.offer_syncs()
    finally:
        await app.close()
    return 0


def _fix_of(names: Sequence[str], root: Path) -> Fix:
    named = (named_place(name, Path.cwd()) for name in names)
    places = [(file.resolve(), lines) for file, lines in named] or [(package_folder(Path.cwd()), None)]
    first = places[0][0]
    if not _belongs_to(root, first):
        root = find_root(first if first.is_dir() else first.parent)
    if stray := next((file for file, _ in places if not _belongs_to(root, file)), None):
        raise UserError(f"{stray} is outside the project, {root}. Fix one project at a time.")
    return Fix(root, tuple(Scope(file.relative_to(root).as_posix(), lines) for file, lines in places))


def _belongs_to(root: Path, file: Path) -> bool:
    return file.is_relative_to(root) and not nested_repository(root, file)


def _attachment(name: str) -> Attachment:
    try:
        data = sys.stdin.buffer.read() if name == "-" else Path(name).read_bytes()
    except OSError as error:
        raise UserError(f"{name} cannot be attached: {error.strerror}.") from error
    if media_type_of(data) or is_named_as_an_image(name):
        return attached_image("standard input" if name == "-" else name, data)
    if b"\0" in data:
        raise UserError(f"{name} cannot be attached: it is binary, or saved as UTF-16.")
    return Attachment("standard input" if name == "-" else name, data.decode("utf-8-sig", "replace"))
