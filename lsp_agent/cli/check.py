"""The command `check`: the verdict on changes that anyone has made."""

import argparse
import asyncio
import sys
from pathlib import Path

from lsp_agent.app.app import App
from lsp_agent.app.changes import Judged
from lsp_agent.app.project_secrets import masks_of
from lsp_agent.cli import annotations
from lsp_agent.cli import result as reporting
from lsp_agent.cli.job import current_folder
from lsp_agent.cli.keyboard import Keyboard, someone_is_there
from lsp_agent.cli.progress import Progress
from lsp_agent.cli.terminal import Terminal
from lsp_agent.core.billing import Bill
from lsp_agent.core.commands import Answer, Changes
from lsp_agent.core.errors import UserError
from lsp_agent.core.events import Event, Finished
from lsp_agent.workspace.git_layout import git_top
from lsp_agent.workspace.tree import Tree


async def check(arguments: argparse.Namespace, root: Path, terminal: Terminal) -> int:
    patch = None if arguments.patch is None else _read(arguments.patch)
    judged = await _judge(root, Changes(arguments.since, arguments.staged, patch), arguments, terminal)
    terminal.hide = masks_of(Tree(root)).hide  # a CI log is often public
    summary = "" if judged.review.report else "Nothing has changed."
    result = Finished("", root, "answered", summary, judged.review, judged.diff, Bill())
    folder = root.relative_to(git_top(root) or root).as_posix()
    if arguments.json:
        terminal.print_json(reporting.as_json(result) | {"session": None})
    elif arguments.format == "sarif":
        terminal.print_json(annotations.sarif(judged, folder))
    elif arguments.format == "github":
        for line in annotations.workflow_commands(judged, folder):
            terminal.print_text(line)
    # GitHub would read a command out of a file's name or a message, in either stream.
    if arguments.format != "github":
        is_the_output = not (arguments.json or arguments.format)
        reporting.print_report(result, terminal.on_output() if is_the_output else terminal, with_summary=True)
    return 0 if judged.passes else 1


async def _judge(root: Path, changes: Changes, arguments: argparse.Namespace, terminal: Terminal) -> Judged:
    progress = Progress(terminal)
    answering = []

    def typed(line: Answer | str) -> None:
        if isinstance(line, Answer):
            answering.append(asyncio.create_task(app.handle(line)))

    def on_event(event: Event) -> None:
        if keyboard:
            keyboard.on_event(event)
        progress.show(event)

    keyboard = Keyboard(terminal, typed) if someone_is_there() else None
    app = App(on_event, None, "terminal", can_ask=bool(keyboard), starts=current_folder)
    try:
        if keyboard:
            keyboard.listen()
        return await app.judge(root, changes, tests=not arguments.no_tests)
    finally:
        terminal.clear_status()
        await app.close()


def _read(name: str) -> bytes:
    try:
        return sys.stdin.buffer.read() if name == "-" else Path(name).read_bytes()
    except OSError as error:
        raise UserError(f"{name} cannot be read: {error.strerror}.") from error
