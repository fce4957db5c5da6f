"""Offers to bring the user's own environment up to date, after an accept or an undo changes a manifest."""

import asyncio
import shlex
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace

from lsp_agent import process
from lsp_agent.app.project import Project
from lsp_agent.core.errors import ToolError, UserError
from lsp_agent.core.events import Event, Notice
from lsp_agent.core.questions import Question
from lsp_agent.core.review import FileEdit
from lsp_agent.core.terminal_output import plain, trimmed
from lsp_agent.core.text import FileText
from lsp_agent.project.dependencies import dependency_changes
from lsp_agent.project.installers import in_folder, install_steps, users_command
from lsp_agent.project.manifests import manifest_language
from lsp_agent.sandbox import Output

SYNC, NOT_NOW = "Run it", "Not now"
_OFFER = "The project's dependencies have changed. Update your own environment?"
_OUTPUT_CHARACTERS = 2000
_SECONDS = 1800

_Command = tuple[str, list[str]]  # a folder, and the words to run there


def note_manifests(project: Project, written: Iterable[FileEdit]) -> None:
    """Keep the old text of each manifest among these edits, until a sync is offered."""
    for edit in written:
        if manifest_language(edit.source):
            project.unsynced_manifests.setdefault(edit.source, edit.before)


async def offer_sync(project: Project, emit: Callable[[Event], None]) -> None:
    earlier, project.unsynced_manifests = project.unsynced_manifests, {}
    try:
        commands = await asyncio.to_thread(_commands, project, earlier)
    except (ToolError, UserError):  # the next task will report it
        return
    if not commands:
        return
    lines = [in_folder(shlex.join(words), folder) for folder, words in commands]
    question = Question("approval", _OFFER, (SYNC, NOT_NOW), "\n".join(lines))
    while await project.prompts.ask(question, None) == SYNC:
        unsaved = (await asyncio.to_thread(project.view().overlays)).keys() & earlier.keys()
        if not unsaved:
            emit(Notice("info", f"Running {'; '.join(lines)}"))
            emit(await _run(project, commands))
            return
        question = replace(question, text=f"Save {' and '.join(sorted(unsaved))} first. {_OFFER}")
    emit(Notice("info", f"To update your own environment, run: {'; '.join(lines)}"))


def _commands(project: Project, earlier: Mapping[str, FileText | None]) -> list[_Command]:
    now = project.view()
    before = now.with_texts(earlier)
    return [
        (step.folder, users_command(step, change.site.place, project.root))
        for change in dependency_changes(before, now, project.private.find(now).workspace)
        if change.uninstalled
        for step in install_steps(change)
    ]


async def _run(project: Project, commands: list[_Command]) -> Notice:
    for folder, words in commands:
        output = Output(2**20)
        place = project.root / folder
        program = await asyncio.to_thread(process.program_on_path, words[0], project.root)
        line = [str(program or place / words[0]), *words[1:]]
        variables = {**process.users_credentials(), "NO_COLOR": "1"}
        try:
            if await process.run(line, place, variables, [output.add] * 2, _SECONDS) != 0:
                printed = trimmed(plain(output.take()).strip(), _OUTPUT_CHARACTERS)
                return Notice("warning", f"{shlex.join(words)} failed:\n{printed}")
        except OSError as error:
            return Notice("warning", f"{shlex.join(words)} could not be run: {error.strerror}.")
    return Notice("info", "Your environment is up to date.")
