"""The commands that work on a conversation itself: /compact, /snapshot and /rewind."""

import asyncio

from lsp_agent.agent import Compactor, Ending, Journal, LoopDependencies
from lsp_agent.app.context import TaskContext
from lsp_agent.app.outcomes import Outcome
from lsp_agent.app.turn import compaction_turn
from lsp_agent.core.entries import Rewound
from lsp_agent.core.errors import UserError
from lsp_agent.core.messages import Reply
from lsp_agent.core.text import counted, digest
from lsp_agent.transcript import Transcript

SNAPSHOT_FOLDER = ".lsp-agent/handovers"


async def compact(context: TaskContext, focus: str) -> Outcome:
    async def job(journal: Journal, deps: LoopDependencies) -> Ending:
        blocked, added = await deps.hooks.before_compaction(focus)
        if blocked:
            return Ending("failed", f"A hook forbids compaction: {blocked}")
        return await Compactor(journal, deps).summarise(f"{focus}\n{added}".strip()) or Ending(
            None, "Compacted."
        )

    return Outcome(await compaction_turn(context, f"/compact {focus}".strip(), job))


async def snapshot(context: TaskContext, focus: str) -> Outcome:
    async def job(journal: Journal, deps: LoopDependencies) -> Ending:
        notes = await Compactor(journal, deps).hand_over(focus)
        if isinstance(notes, Ending):
            return notes
        view = context.view()
        text = _handover_text(context.transcript, notes)
        path = await asyncio.to_thread(view.resolve, f"{SNAPSHOT_FOLDER}/{context.id}.md")
        await context.drafts.change({path: text}, f"Your notes are drafted as {path}.")
        return Ending(None, f"Drafted the hand-over as {path}. A later task can mention it with @.")

    return Outcome(await compaction_turn(context, f"/snapshot {focus}".strip(), job))


def turn_named(transcript: Transcript, number: str) -> int:
    if not number and transcript.turns and not transcript.state.standing_turn:
        raise UserError("Every turn has been rewound already.")
    turn = int(number) if number else transcript.state.standing_turn
    if not 1 <= turn <= transcript.turns:
        raise UserError(f"Give the number of a turn: this session has {counted(transcript.turns, 'turn')}.")
    return turn


async def rewind(context: TaskContext, number: str) -> Outcome:
    transcript = context.transcript
    turn = turn_named(transcript, number)
    standing = sorted({accept.turn for accept in transcript.standing_accepts if accept.turn >= turn})
    context.journal.record(Rewound(turn))
    undo = ", then ".join(f"/undo {each}" for each in reversed(standing))
    kept = f" What you accepted stays in your files; {undo} takes it back." if standing else ""
    return Outcome(Ending(None, f"The conversation and the draft are as they were before turn {turn}.{kept}"))


def require_a_conversation(transcript: Transcript) -> None:
    if not any(isinstance(message, Reply) for message in transcript.state.messages):
        raise UserError("There is no conversation to summarise yet.")


def _handover_text(transcript: Transcript, notes: str) -> str:
    texts = {
        path: text for path, text in transcript.draft.texts.items() if not path.startswith(SNAPSHOT_FOLDER)
    }
    sections = {
        "What the user said": "\n\n".join(
            "> " + words.replace("\n", "\n> ") for words in transcript.state.said
        ),
        "To do": "\n".join(
            f"- [{'x' if item.status == 'done' else ' '}] {item.text}" for item in transcript.state.todo
        ),
        "Drafted and not applied at the time": "\n".join(
            f"- `{path}` ({'deleted' if text is None else digest(text)[:8]})" for path, text in texts.items()
        ),
        "The model's notes, unverified": notes,
    }
    return (
        "\n\n".join(["# Hand-over", *(f"## {title}\n\n{text}" for title, text in sections.items() if text)])
        + "\n"
    )


JOBS = {"compact": compact, "snapshot": snapshot, "rewind": rewind}
