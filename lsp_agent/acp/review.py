"""The review: one `edit` tool call with the draft's diffs, and the choices that go with it."""

from collections.abc import Iterator
from pathlib import Path

from acp import schema

from lsp_agent.acp.channel import new_id
from lsp_agent.acp.content import escaped, location, one_line, verbatim
from lsp_agent.app.app import App
from lsp_agent.app.gate import why_not_unreviewed
from lsp_agent.core.review import Review
from lsp_agent.core.text import first_few, well_formed
from lsp_agent.view import items
from lsp_agent.workspace.notebooks import by_cell

ACCEPT, REJECT, KEEP = "accept", "reject", "keep"


async def review_call(app: App, session: str, root: Path, review: Review) -> schema.ToolCallStart:
    call = schema.ToolCallStart(
        tool_call_id=new_id(),
        title=review_title(review, "Review"),
        kind="edit",
        status="pending",
        content=[verbatim("\n".join(_evidence(review)))],
        locations=[
            location(root, file.moved_from or file.path, file.hunks[0].hunk.start + 1)
            for file in review.files
        ],
    )
    assert call.content
    for file in review.files:
        old, new = await app.preview(session, file.path, file.action)
        if file.hunks[0].in_cells:
            old, new = by_cell(file.path, old), by_cell(file.path, new)
        call.content.append(
            schema.FileEditToolCallContent(
                path=well_formed(str(root / file.path)),
                old_text=None if file.action == "create" else well_formed(old),
                new_text=well_formed(new),
            )
        )
    return call


def review_title(review: Review, lead: str) -> str:
    """The files come last, since a narrow panel cuts the end."""
    verdict = review.report.verdict if review.report else "not checked"
    paths = ", ".join(first_few([*dict.fromkeys(file.path for file in review.files)], 3))
    return one_line(f"{lead} ({verdict}, tests {review.tests.status.replace('_', ' ')}): {paths}")


def review_options(review: Review) -> list[schema.PermissionOption]:
    """A client may choose with nobody looking, so only a draft that passes the gate can be accepted here.

    A client that finds nothing to allow takes the first option, or the first refusal.
    """
    accept = schema.PermissionOption(option_id=ACCEPT, name="Accept", kind="allow_once")
    reject = schema.PermissionOption(option_id=REJECT, name="Reject", kind="reject_once")
    keep = schema.PermissionOption(option_id=KEEP, name="Keep as a draft", kind="reject_once")
    return [keep, reject] if why_not_unreviewed(review) else [accept, reject, keep]


def next_steps(review: Review) -> str:
    """What the user can do with a draft that stays pending, in Markdown."""
    steps = "Say what to change, or send `/draft` to review it or `/reject` to drop it."
    reason = why_not_unreviewed(review)
    accept = (
        f"Only `/accept anyway` writes it, because {escaped(reason)}." if reason else "`/accept` writes it."
    )
    return f"The draft is pending, and is not in your files. {steps} {accept}"


def _evidence(review: Review) -> Iterator[str]:
    if reason := why_not_unreviewed(review):
        yield f'Only "/accept anyway" writes this draft, because {reason}.'
    checked = [items.checked(review.report)] if review.report else []
    for item in (*checked, items.tested(review.tests)):
        yield item.title
        yield from (f"  {line}" for line in item.lines)
    for file in review.files:
        for hunk in file.hunks:
            if hunk.conflict:
                yield f"Left out, because the same lines have changed: {file.describe(hunk)}."
            elif file.action in ("delete", "rename"):  # a diff cannot say either
                yield f"Includes {file.describe(hunk)}."
