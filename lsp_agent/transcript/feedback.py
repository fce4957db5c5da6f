"""What the model is told of a failed call, of the checkers' report and of the user's interjections."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace

from lsp_agent.core.checks import Diagnostic, Report
from lsp_agent.core.entries import Steered
from lsp_agent.core.errors import ToolError
from lsp_agent.core.json_names import as_json
from lsp_agent.core.labels import capped, labelled
from lsp_agent.core.messages import USERS_WORDS, ContentPart
from lsp_agent.core.tasks import Attachment, PathScope
from lsp_agent.permissions import may_read

MAX_LISTED = 20
_FEW_FIXED = 5

_NEXT_STEP = {
    "verified": "",
    "unchecked": "",
    "failing": "Your edits are in the draft. Mend what is listed, or explain why it cannot be done.",
    "suppressed": "Mend the cause instead. If the user asked for exactly this, say so and stop.",
}


def error_text(refusal: ToolError) -> str:
    fields = {name: value for name, value in as_json(refusal).items() if value or name == "suggestion"}
    return json.dumps(fields, ensure_ascii=False)


def report_text(report: Report, path_scope: PathScope) -> str:
    report = replace(report, new=tuple(_as_far_as_readable(found, path_scope) for found in report.new))
    warnings = [found for found in report.new if found.severity == "warning"]
    sections = {
        "Fixed": _fixed(report.fixed),
        "Still there": _listed(report.remaining),
        "New errors": _listed(report.new_errors, more=0 if warnings else report.more_new),
        "Silenced, not fixed": "\n".join(report.suppressions[:MAX_LISTED]),
        "Not checked": "\n".join(report.gaps[:MAX_LISTED]),  # which may explain the warnings
        "New warnings": _listed(warnings, more=report.more_new if warnings else 0),
    }
    body = "\n".join(f"{title}:\n{lines}" for title, lines in sections.items() if lines)
    checked = labelled("check", body or "No new errors.", verdict=report.verdict)
    return f"{checked}\n{_NEXT_STEP[report.verdict]}".rstrip()


def steering_parts(steering: Sequence[Steered]) -> Iterator[ContentPart]:
    for steered in steering:
        yield from map(attachment_part, steered.attachments)
        yield ContentPart("history", steered.text, USERS_WORDS)


def attachment_part(attachment: Attachment) -> ContentPart:
    if attachment.image:
        text = labelled("output", "An image, which goes with this message.", attached=attachment.name)
        return ContentPart("images", text, image=attachment.image)
    return ContentPart("tool_results", labelled("output", attachment.text, attached=attachment.name))


def diagnostics_text(diagnostics: Sequence[Diagnostic]) -> str:
    """Lists diagnostics whose code is shown beside them."""
    return "\n".join(
        filter(None, (part for found in diagnostics for part in (capped(str(found)), found.notes)))
    )


def _as_far_as_readable(found: Diagnostic, path_scope: PathScope) -> Diagnostic:
    if may_read(path_scope, found.path):
        return found
    return replace(found, message="in a file that this task may not read", line_text="", notes="")


def _fixed(diagnostics: Sequence[Diagnostic]) -> str:
    """Sums up the fixed diagnostics, which need no action and would be listed again by every check."""
    if len(diagnostics) > _FEW_FIXED:
        return f"more than {_FEW_FIXED} diagnostics, by the whole draft"
    return "\n".join(f"{found.place} {found.code}" for found in diagnostics)


def _listed(diagnostics: Sequence[Diagnostic], *, more: int = 0) -> str:
    lines: list[str] = []
    for found in diagnostics[:MAX_LISTED]:
        lines += diagnostics_text([found]), f"{found.range.start.line + 1}|{capped(found.line_text)}"
    if len(diagnostics) > MAX_LISTED:
        lines.append(f"and {len(diagnostics) - MAX_LISTED + more:,} more")
    return "\n".join(lines)
