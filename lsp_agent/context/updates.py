"""Tells the model what happened since its last step: the user's decisions, and changed files."""

from collections.abc import Iterator

from lsp_agent.core.entries import Drafted, Reviewed, Stepped, Undone
from lsp_agent.core.errors import ToolError
from lsp_agent.core.labels import labelled
from lsp_agent.core.messages import USERS_WORDS, ContentPart
from lsp_agent.core.terminal_output import trimmed
from lsp_agent.core.text import FileText
from lsp_agent.transcript import Transcript
from lsp_agent.workspace.snapshot import Snapshot

_MAX_HUNKS_NAMED = 30
_STEP_CHARACTERS = 3000


def decisions(transcript: Transcript) -> Iterator[ContentPart]:
    for entry in transcript.untold:
        match entry:
            case Reviewed(accepted, hunks, _, note):
                lines = [f"The user {'accepted' if accepted else 'rejected'} {hunk}." for hunk in hunks]
                yield ContentPart("history", labelled("user_review", "\n".join(lines[:_MAX_HUNKS_NAMED])))
                if note:
                    yield ContentPart("history", note, USERS_WORDS)
            case Undone(_, hunks):
                lines = [f"The user undid {hunk}, which they had accepted." for hunk in hunks]
                yield ContentPart("history", labelled("user_review", "\n".join(lines[:_MAX_HUNKS_NAMED])))
            case Stepped(step, result):
                yield ContentPart(
                    "history",
                    labelled("output", trimmed(result, _STEP_CHARACTERS), of=f"the workflow's step {step}"),
                )
            case Drafted(_, summary):
                yield ContentPart("history", labelled("check", summary, by="lsp-agent"))


def changed_files(snapshot: Snapshot, seen: dict[str, FileText | None]) -> Iterator[str]:
    """Each file that does not read as the model last saw it. This reads the disk."""
    for path, text in seen.items():
        try:
            if snapshot.read(path) != text:
                yield path
        except ToolError:
            yield path
