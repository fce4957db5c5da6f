"""Hands a session's work on: as a commit of what was accepted, or as the text of a pull request."""

import asyncio
import shlex
import tempfile
from collections.abc import Sequence
from pathlib import Path

from lsp_agent.app.changes import judge, scratch_trees
from lsp_agent.app.context import TaskContext
from lsp_agent.app.listings import answer
from lsp_agent.app.outcomes import Outcome
from lsp_agent.app.project import Project
from lsp_agent.app.write_ups import commit_message, pull_request_text
from lsp_agent.core.checks import Diagnostic
from lsp_agent.core.entries import Committed
from lsp_agent.core.errors import UserError
from lsp_agent.core.events import Notice
from lsp_agent.core.text import printable
from lsp_agent.git import commits
from lsp_agent.git.comparison import Comparison, compare_trees
from lsp_agent.transcript.rounds import Round, rounds_of


async def commit(context: TaskContext, words: str) -> None:
    """Commits the accepts that no earlier commit holds. `words` take the place of our message."""
    project, wanted = context.project, context.transcript.uncommitted
    if not wanted:
        raise UserError("There is nothing to commit. Accept the edit first.")
    git = await asyncio.to_thread(commits.require_ready, project.root)
    rounds = [each for each in await _rounds(context) if any(accept in wanted for accept in each.accepts)]
    masks = await asyncio.to_thread(project.masks)
    message = printable(words) or commit_message(rounds, masks)
    folder = await asyncio.to_thread(tempfile.TemporaryDirectory, prefix="lsp-agent-")
    try:
        private = git.with_variables(GIT_INDEX_FILE=Path(folder.name, "index"))
        tree = await asyncio.to_thread(
            commits.stage, private, project.view(), [each.edits for each in wanted]
        )
        users_paths = await _require_sound_alone(project, tree)
        made = await commits.commit(git, private, message, users_paths)
    finally:
        await asyncio.to_thread(folder.cleanup)
    context.journal.record(
        Committed(tuple(each.number for each in wanted), made.commit, message.splitlines()[0])
    )
    if made.behind_in_the_index:
        command = shlex.join(["git", "reset", "--", *made.behind_in_the_index])
        context.emit(Notice("warning", f"Git's index was locked, so it was not updated. Run: {command}"))


async def pull_request(context: TaskContext) -> str:
    masks = await asyncio.to_thread(context.project.masks)
    return await asyncio.to_thread(pull_request_text, await _rounds(context), masks)


async def show_pull_request(context: TaskContext, text: str) -> Outcome:
    return answer(context, "/pr-text", [text])


async def _rounds(context: TaskContext) -> list[Round]:
    await context.journal.flush()
    return await asyncio.to_thread(lambda: rounds_of(context.project.store.read(context.id)))


async def _require_sound_alone(project: Project, tree: str) -> set[str]:
    """The verdict was on the edit with the user's other changes, which the commit leaves out.

    Returns the paths of those changes.
    """
    users_paths, alone, together = await asyncio.to_thread(_versions, project, tree)
    if users_paths and (errors := await _new_errors(project, alone)):
        known = {(each.path, each.message) for each in await _new_errors(project, together)}
        if missing := [each for each in errors if (each.path, each.message) not in known]:
            raise UserError(f"The edit needs your other changes, so commit them with it: {missing[0]}")
    return users_paths


def _versions(project: Project, tree: str) -> tuple[set[str], Comparison, Comparison]:
    """The paths that the user has changed, and HEAD against the commit and against all changes."""
    with scratch_trees(project) as trees:
        head, working = trees.head(), trees.working()
        if not trees.between(head, tree):
            raise UserError(
                "There is nothing to commit: HEAD has the edit already, or you have taken it back."
            )
        alone, together = (
            compare_trees(project.root, trees, head, side, working) for side in (tree, working)
        )
        return {each.path for each in trees.between(tree, working)}, alone, together


async def _new_errors(project: Project, comparison: Comparison) -> Sequence[Diagnostic]:
    report = (await judge(project, comparison, lambda _: None, tests=False)).review.report
    return report.new_errors if report else ()
