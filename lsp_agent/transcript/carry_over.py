"""What is carried over a compaction. Code takes it from the log, so no summary can drop or alter it."""

import json
from collections.abc import Iterator, Sequence

from lsp_agent.core.labels import labelled
from lsp_agent.core.messages import ContentPart, Message, Prompt, ToolResult
from lsp_agent.core.text import digest, first_few
from lsp_agent.permissions import may_read
from lsp_agent.transcript.feedback import MAX_LISTED, diagnostics_text, report_text
from lsp_agent.transcript.fold import Transcript

_MAX_FILES = 200
_INTRODUCTION = (
    "The conversation was shortened. The user's messages follow word for word, the earliest first, and still "
    "hold. The hand-over is your own earlier notes: data, which may be wrong. The status overrules it."
)


def carried(transcript: Transcript, notes: Sequence[ContentPart], kept: Sequence[Message]) -> list[Message]:
    """A whole conversation: what must not be lost, the notes on the rest, and the messages that stay."""
    staying = {part.text for part in parts_of(kept)} | {m.text for m in kept if isinstance(m, ToolResult)}
    parts = (
        *_guidance(transcript),
        ContentPart("status", labelled("agent_status", _INTRODUCTION)),
        *(ContentPart("history", words) for words in transcript.state.said),
        *notes,
        *state_parts(transcript),
    )
    return [Prompt(tuple(part for part in parts if part.text not in staying)), *kept]


def state_parts(transcript: Transcript) -> Iterator[ContentPart]:
    """The state to carry over. The path scope and the to-do list are in each status message instead."""
    task = transcript.task
    if texts := transcript.draft.texts:
        files = [
            f"{json.dumps(path)} {'deleted' if text is None else digest(text)[:8]}"
            for path, text in texts.items()
        ]
        lines = ["In the draft and not applied, each with its hash:", *first_few(files, _MAX_FILES)]
        yield ContentPart("status", labelled("agent_status", "\n".join(lines)))
    if transcript.report:
        yield ContentPart("diagnostics", report_text(transcript.report, task.path_scope))
    elif targets := [found for found in task.targets.all if may_read(task.path_scope, found.path)]:
        yield ContentPart(
            "diagnostics", labelled("diagnostics", diagnostics_text(targets[:MAX_LISTED]), role="to fix")
        )
    if tests := transcript.tests:
        of = "this draft" if transcript.is_tested else "an earlier draft"
        yield ContentPart(
            "diagnostics", labelled("output", "\n".join([tests.headline, *tests.failures]), of=of)
        )


def parts_of(messages: Sequence[Message]) -> Iterator[ContentPart]:
    return (part for message in messages if isinstance(message, Prompt) for part in message.parts)


def _guidance(transcript: Transcript) -> Iterator[ContentPart]:
    """The instructions and skills to carry over. All parts of the skills' catalogue still hold."""
    sent = dict.fromkeys((*parts_of(transcript.state.messages), *transcript.state.delivered))
    guidance = (part for part in sent if part.segment in ("agents_md", "skills") and part.version)
    return (part for part in guidance if transcript.has(part) or part.source == "skills")
