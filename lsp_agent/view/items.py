"""Words each kind of log entry as an item of the conversation."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from lsp_agent.core.billing import Bill
from lsp_agent.core.checks import Report, in_lines, without_twins
from lsp_agent.core.entries import Compacted, Delegated, Layer, Reviewed, Steered, Undone
from lsp_agent.core.tasks import Attachment, PathScope, Task
from lsp_agent.core.test_results import TestRun, TestStatus
from lsp_agent.core.text import counted, first_few
from lsp_agent.view.types import Item, Tone

VERDICT_TONES: dict[str, Tone] = {
    "verified": "good",
    "unchecked": "warning",
    "suppressed": "error",
    "failing": "error",
}
_TEST_TONES: dict[TestStatus, Tone] = {
    "passed": "good",
    "failed": "error",
    "running": "normal",
    "not_run": "warning",
}
_LAYERS: dict[Layer, str] = {
    "pruned": "dropped outdated results",
    "digested": "shortened the earlier turns",
    "cleared": "cleared old results",
    "summarised": "replaced the conversation by the notes",
}
_MAX_LINES, _LATEST_CALLS = 12, 6


def is_typed_command(task: Task) -> bool:
    """A turn such as /compact, which only borrows the task before it."""
    return not task.by_user and task.caption.startswith("/")


def asked(task: Task, turn: int) -> Item:
    if is_typed_command(task):
        return Item("user", "", task.caption, turn=turn)
    if task.caption and not task.by_user:
        return Item("notice", f"The agent goes on by itself: {task.caption.lower()}.", turn=turn)
    if task.is_fix:
        places = _some(f"{found.place} {found.message}" for found in without_twins(task.targets.all))
        return Item("user", "", "Fix", places, turn=turn)
    text = task.caption or task.objective
    return Item("user", "", text, _attached(task.attachments), turn=turn, is_typed=text in task.objective)


def steered(entry: Steered) -> Item:
    lines = (*_attached(entry.attachments), "Goes with the next step")
    return Item("user", "", entry.caption or entry.text, lines)


def delegating(item: Item, requests: Sequence[Delegated]) -> Item:
    calls = [made for request in requests for made in request.calls]
    hidden = len(calls) - _LATEST_CALLS
    earlier = [counted(hidden, "earlier call")] if hidden > 0 else []
    cost = Bill(tuple(request.charge for request in requests)).cost_in_words
    figures = f"{requests[0].agent} · {counted(len(requests), 'request')} · {cost}"
    return replace(item, lines=(*earlier, *calls[-_LATEST_CALLS:]), figures=figures)


def checked(report: Report) -> Item:
    sections = {
        "Still there": in_lines(report.remaining),
        "New": in_lines(report.new),
        "Silenced": report.suppressions,
        "Not checked": report.gaps,
        "Fixed": in_lines(report.fixed),
    }
    lines = _some(f"{title}: {found}" for title, listed in sections.items() for found in listed)
    return Item("check", report.headline, lines=lines, tone=VERDICT_TONES[report.verdict])


def tested(run: TestRun) -> Item:
    lines = [f"Failed: {name}" for name in run.failures]
    lines += (f"Flaky: {name}" for name in run.flaky)
    lines += (f"No test ran {line.path}:{line.line}" for line in run.missed_lines)
    lines += (f"Not measured: {file}" for file in run.unmeasured)
    lines += (f"New, and {test.without_draft} without the change: {test.name}" for test in run.new_tests)
    lines += (f"Fails without the edit too: {name}" for name in run.old_failures)
    tone = _TEST_TONES[run.status] if run.command else "normal"
    if tone == "good" and run.changed_lines and len(run.missed_lines) == len(run.changed_lines):
        tone = "warning"  # the pass says nothing of the change
    title = " ".join([run.headline, *run.evidence])
    return Item("tests", title, run.output, _some(lines), tone, running=run.status == "running")


def decided(entry: Reviewed | Undone) -> Item:
    what = entry.hunks[0] if len(entry.hunks) == 1 else f"{len(entry.hunks)} changes"
    if isinstance(entry, Undone):
        return Item("notice", f"You undid {what}.")
    if not entry.by_user:
        return Item("notice", f"Accepted {what} for you, as the mode is accept_verified.", tone="good")
    return Item("notice", f"You {'accepted' if entry.accepted else 'rejected'} {what}.")


def narrowed(path_scope: PathScope) -> Item:
    if not path_scope.within:
        return Item("notice", "The task may read and edit any file that your rules allow.")
    edit = _limits([layer.editable for layer in path_scope.layers]) if path_scope.editable else "nothing"
    read = _limits([layer.readable for layer in path_scope.layers])
    return Item("notice", f"Narrowed: the task may edit {edit}, and read {read}.")


def plan_scope(path_scope: PathScope) -> Item:
    edit = _limits([layer.editable for layer in path_scope.layers])
    return Item(
        "notice", f"Until you accept or reject its edits, it may edit {edit}. /unrestrict lifts that."
    )


def _limits(sides: Iterable[tuple[str, ...]]) -> str:
    limits = dict.fromkeys(side for side in sides if side != ("*",))
    return " within ".join(", ".join(side) for side in limits) or "the same files as before"


def compacted(entry: Compacted, tokens_now: int) -> Item:
    sizes = f"{entry.tokens_before:,} tokens to about {tokens_now:,}"
    return Item("notice", f"Compacted {sizes}: {_LAYERS[entry.layer]}.")


def _attached(attachments: Iterable[Attachment]) -> tuple[str, ...]:
    return tuple(f"Attached: {each.name}" for each in attachments)


def _some(lines: Iterable[str]) -> tuple[str, ...]:
    return tuple(first_few([*lines], _MAX_LINES))
