"""Hands a session's work on: as a commit of what was accepted, or as the text of a pull request."""

import asyncio
import tempfile
from pathlib import Path

from lsp_agent.app.changes import judge, scratch_trees
from lsp_agent.app.context import TaskContext
from lsp_agent.app.listings import answer
from lsp_agent.app.outcomes import Outcome
from lsp_agent.app.project import Project
from lsp_agent.app.write_ups import commit_message, pull_request_text
from lsp_agent.core.entries import Committed
from lsp_agent.core.errors import UserError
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
        tree = await asyncio.to_thread(commits.stage, private, project.root, [each.edits for each in wanted])
        await _require_sound_alone(project, tree)
        made = await commits.commit(git, private, message)
    finally:
        await asyncio.to_thread(folder.cleanup)
    context.journal.record(Committed(tuple(each.number for each in wanted), made, message.splitlines()[0]))


async def pull_request(context: TaskContext) -> str:
    masks = await asyncio.to_thread(context.project.masks)
    return await asyncio.to_thread(pull_request_text, await _rounds(context), masks)


async def show_pull_request(context: TaskContext, text: str) -> Outcome:
    return answer(context, "/pr-text", [text])


async def _rounds(context: TaskContext) -> list[Round]:
    await context.journal.flush()
    return await asyncio.to_thread(lambda: rounds_of(context.project.store.read(context.id)))


async def _require_sound_alone(project: Project, tree: str) -> None:
    """The verdict was on the edit together with the user's other changes, which the commit leaves out."""

    def compare() -> tuple[Comparison, Comparison] | None:
        with scratch_trees(project) as trees:
            head, working = trees.head(), trees.working()
            if not trees.between(head, tree):
                raise UserError("There is nothing to commit: HEAD has these changes already.")
            if tree == working:
                return None
            alone = compare_trees(project.root, trees, head, tree, working)
            return alone, compare_trees(project.root, trees, head, working, working)

    if sides := await asyncio.to_thread(compare):
        alone, together = sides
        report = (await judge(project, alone, lambda _: None, tests=False)).review.report
        if report and report.new_errors:
            whole = (await judge(project, together, lambda _: None, tests=False)).review.report
            known = {(each.path, each.message) for each in (whole.new_errors if whole else ())}
            if missing := [each for each in report.new_errors if (each.path, each.message) not in known]:
                raise UserError(f"The edit needs your other changes, so commit them with it: {missing[0]}")
