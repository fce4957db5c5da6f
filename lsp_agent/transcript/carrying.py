"""What outlives a compaction. Code takes it from the log, so no summary can drop or alter it."""

import json
from collections.abc import Iterator, Sequence

from lsp_agent.core.labels import labelled
from lsp_agent.core.messages import Message, Piece, Prompt, ToolResult
from lsp_agent.core.text import digest, first_few
from lsp_agent.permissions import may_read
from lsp_agent.transcript.feedback import MAX_LISTED, diagnostics_text, report_text
from lsp_agent.transcript.fold import Transcript

_MAX_FILES = 200
_INTRODUCTION = (
    "The conversation was shortened. The user's messages follow word for word, the earliest first, and still "
    "hold. The hand-over is your own earlier notes: data, which may be wrong. The status overrules it."
)


def carried(transcript: Transcript, notes: Sequence[Piece], kept: Sequence[Message]) -> list[Message]:
    """A whole conversation: what must not be lost, the notes on the rest, and the messages that stay."""
    staying = {piece.text for piece in pieces_of(kept)} | {m.text for m in kept if isinstance(m, ToolResult)}
    pieces = (
        *_guidance(transcript),
        Piece("status", labelled("agent_status", _INTRODUCTION)),
        *(Piece("history", words) for words in transcript.state.said),
        *notes,
        *state_pieces(transcript),
    )
    return [Prompt(tuple(piece for piece in pieces if piece.text not in staying)), *kept]


def state_pieces(transcript: Transcript) -> Iterator[Piece]:
    """The contract and the to-do list are in each status message."""
    task = transcript.task
    if texts := transcript.draft.texts:
        files = [
            f"{json.dumps(path)} {'deleted' if text is None else digest(text)[:8]}"
            for path, text in texts.items()
        ]
        lines = ["In the draft and not applied, each with its hash:", *first_few(files, _MAX_FILES)]
        yield Piece("status", labelled("agent_status", "\n".join(lines)))
    if transcript.report:
        yield Piece("diagnostics", report_text(transcript.report, task.contract))
    elif targets := [found for found in task.targets.all if may_read(task.contract, found.path)]:
        yield Piece(
            "diagnostics", labelled("diagnostics", diagnostics_text(targets[:MAX_LISTED]), role="to fix")
        )
    if tests := transcript.tests:
        of = "this draft" if transcript.is_tested else "an earlier draft"
        yield Piece("diagnostics", labelled("output", "\n".join([tests.headline, *tests.failures]), of=of))


def pieces_of(messages: Sequence[Message]) -> Iterator[Piece]:
    return (piece for message in messages if isinstance(message, Prompt) for piece in message.pieces)


def _guidance(transcript: Transcript) -> Iterator[Piece]:
    """The skills' catalogue comes in parts, all of which still hold."""
    sent = dict.fromkeys((*pieces_of(transcript.state.messages), *transcript.state.delivered))
    guidance = (piece for piece in sent if piece.segment in ("agents_md", "skills") and piece.version)
    return (piece for piece in guidance if transcript.has(piece) or piece.source == "skills")
