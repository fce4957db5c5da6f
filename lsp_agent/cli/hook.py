"""The command `hook`, for Claude Code and Codex: it sends an agent back to what its turn has broken.

Both give an event as JSON on standard input, and read JSON back. Exit code 2 would block the user's
prompt, so this always exits with 0, and reports a fault of its own as a message.
"""

import asyncio
import json
import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from lsp_agent.cli.terminal import Terminal
from lsp_agent.cli.turn_notes import Note, TurnNotes
from lsp_agent.core.errors import UserError
from lsp_agent.core.labels import labelled
from lsp_agent.core.messages import Json
from lsp_agent.core.terminal_output import trimmed
from lsp_agent.core.text import first_few, printable
from lsp_agent.git.comparison import Comparison, compare_trees
from lsp_agent.project.root import marked_root
from lsp_agent.workspace.tree import Tree

if TYPE_CHECKING:
    from lsp_agent.app.changes import Judged

MAX_RETURNS = 2  # for one prompt
_MAX_PROBLEMS = 30
_MAX_OUTPUT = 3000
_SENT_BACK = (
    "lsp-agent compared the project with how it was when the user's message arrived. Your changes brought "
    "the problems below. Mend their causes. Do not silence a checker or weaken a test. If the user asked "
    "for one of these changes, keep it and say so."
)


def serve_hook(*, tests: bool) -> int:
    try:
        reply = _reply_to(json.loads(sys.stdin.buffer.read()), tests)
    except json.JSONDecodeError:
        reply = _message("`hook` takes an event as JSON on standard input. See `lsp-agent hook --help`.")
    except Exception as error:
        cause = str(error) if isinstance(error, UserError) else repr(error)
        reply = _message(f"this turn is not checked. {cause}")
    if reply:
        Terminal().print_json(reply)
    return 0


def _reply_to(event: Json, tests: bool) -> Json:
    notes = TurnNotes(event["session_id"])
    if event["hook_event_name"] == "UserPromptSubmit":
        _on_prompt(event, notes)
    elif event["hook_event_name"] == "Stop" and (note := notes.take()):
        return _on_stop(notes, note, tests)
    return {}


def _on_prompt(event: Json, notes: TurnNotes) -> None:
    turn = event.get("turn_id")  # Codex's. A message that steers a turn has the turn's own.
    earlier = notes.take()
    if earlier and ((turn and turn == earlier.turn) or _SENT_BACK in event.get("prompt", "")):
        notes.keep(earlier)
    elif root := marked_root(Path(event["cwd"])):
        notes.begin(root, turn)


def _on_stop(notes: TurnNotes, note: Note, tests: bool) -> Json:
    """The note has been taken. Unless it is kept again, the next stop finds nothing to judge."""
    root = Path(note.root)
    trees = notes.trees(root)
    now = trees.working()
    if now == note.tree:
        return {}
    if note.git_brought_changes(trees, now):
        return _message("this turn is not checked, as git brought in changes that are not the agent's.")
    if note.returns and now == note.returns[-1]:
        return _message("the agent changed nothing after it was sent back, so the problems are still there.")
    changes = set(note.changes(trees, now))
    comparison = compare_trees(root, trees, note.tree, now, now, is_a_change=lambda each: each in changes)
    judged, hide = asyncio.run(_judge(root, comparison, tests))
    report, run = judged.review.report, judged.review.tests
    if not judged.problems:
        reason = "" if report is None or judged.passes else report.reason or run.headline
        return _message(f"not all of this turn could be checked: {hide(reason)}") if reason else {}
    if len(note.returns) >= MAX_RETURNS:
        return _message(f"problems are left: {hide('; '.join(first_few(judged.problems, 3)))}")
    notes.keep(replace(note, returns=[*note.returns, now]))
    lines = first_few(judged.problems, _MAX_PROBLEMS)
    if run.status == "failed":
        lines += ["", f"$ {run.command}", trimmed(hide(run.output), _MAX_OUTPUT)]
    problems = labelled("output", printable(hide("\n".join(lines))), source="lsp-agent")
    return {"decision": "block", "reason": f"{_SENT_BACK}\n\n{problems}"}


async def _judge(root: Path, comparison: Comparison, tests: bool) -> tuple["Judged", Callable[[str], str]]:
    """With the function that masks the project's secrets. The result goes to another agent's model."""
    from lsp_agent.app.app import App  # a prompt must not wait for this import
    from lsp_agent.app.project_secrets import masks_of

    app = App(lambda _: None, None, "terminal")
    try:
        return await app.judge(root, comparison, tests=tests), masks_of(Tree(root)).hide
    finally:
        await app.close()


def _message(text: str) -> Json:
    """The user sees it, and the agent does not."""
    return {"systemMessage": f"lsp-agent: {printable(text)}"}
