"""Writes a session's work up for other people: as a commit message, and as the text of a pull request."""

import re
import textwrap
from collections.abc import Callable, Iterable, Iterator, Sequence

from lsp_agent.core.checks import in_lines, without_twins
from lsp_agent.core.errors import UserError
from lsp_agent.core.markdown import as_code, as_prose
from lsp_agent.core.review import FileEdit
from lsp_agent.core.tasks import Task
from lsp_agent.core.text import first_few, printable
from lsp_agent.permissions.masks import Masks
from lsp_agent.transcript.rounds import Round
from lsp_agent.workspace.diff import hunks_between

_WIDTH = 72
_MAX_LISTED = 30
_STARTS_A_PATCH = re.compile(r"(?m)^(?=---|diff -|Index: )")  # for `git am`, which would apply what follows
# A code host takes these for commands.
_SKIPS_CI = re.compile(r"(?i)\[((?:skip|no)[\s-](?:ci|actions)|(?:ci|actions)[\s-]skip)\]")
_CLOSES_AN_ISSUE = re.compile(r"(?i)\b(close[sd]?|fix(?:e[sd])?|resolve[sd]?):?\s+(?=[\w./-]*#\d|https?://)")
_PARTIAL = "Only a part of this draft was kept, and the evidence is for the whole of it."


def commit_message(rounds: Sequence[Round], masks: Masks) -> str:
    """It ends with our own paragraph, so that git takes none of a model's lines for a trailer."""
    texts = [printable(masks.hide(text)).strip() for text in _summaries(rounds)]
    first_sentence = re.split(r"(?<=[.!?])\s|\n", texts[0])[0]
    subject = first_sentence.removesuffix(".")
    if len(subject) <= _WIDTH:
        texts[0] = texts[0].removeprefix(first_sentence).strip()
    else:
        subject = textwrap.shorten(subject, _WIDTH, placeholder="...")
    evidence = "\n".join(dict.fromkeys(" ".join(_evidence_in_brief(each)) for each in rounds))
    lines = "\n\n".join(filter(None, (*texts, printable(masks.hide(evidence))))).splitlines()
    body = "\n".join(
        textwrap.fill(line, _WIDTH, break_long_words=False, break_on_hyphens=False) for line in lines
    )
    message = _SKIPS_CI.sub(r"(\1)", f"{subject}\n\n{body}\n")
    return _STARTS_A_PATCH.sub(" ", _CLOSES_AN_ISSUE.sub(r"\1 issue ", message))


def pull_request_text(rounds: Sequence[Round], masks: Masks) -> str:
    if not rounds:
        raise UserError("That session has no edit to report: none is accepted or pending.")

    def prose(text: str) -> str:
        return as_prose(masks.hide(text))  # a secret would not be found once it is escaped

    summaries = "\n\n".join(map(prose, _summaries(rounds)))
    sections = {
        "What changed": f"{summaries}\n\n{_bullets(_files(rounds))}",
        "Why": "\n\n".join(
            dict.fromkeys(_reason(task, prose) for each in rounds for task in each.tasks.values())
        ),
        "Diagnostics": "\n\n".join(map(_diagnostics, rounds)),
        "Tests": "\n\n".join(map(_tests, rounds)),
        "Not checked": _bullets(gap for each in rounds for gap in _gaps(each)) or "Nothing was left out.",
    }
    return masks.hide("\n\n".join(f"## {title}\n\n{text.strip()}" for title, text in sections.items()))


def _summaries(rounds: Sequence[Round]) -> list[str]:
    summaries = [text for each in rounds for text in each.summaries.values() if text.strip()]
    titles = [task.title for each in rounds for task in each.tasks.values()]
    return [*dict.fromkeys(summaries or titles or ["Apply the accepted edit"])]


def _evidence_in_brief(work: Round) -> Iterator[str]:
    yield work.report.headline if work.report else "It has no verdict."
    if work.tests:
        yield work.tests.headline
        yield from work.tests.evidence
    if work.is_partial:
        yield _PARTIAL


def _files(rounds: Sequence[Round]) -> Iterator[str]:
    for work in rounds:
        accepted: dict[str, FileEdit] = {}
        for edit in (edit for accept in work.accepts for edit in accept.edits):
            first = accepted.get(edit.path, edit)
            accepted[edit.path] = FileEdit(edit.path, first.before, edit.after, first.moved_from)
        yield from map(_described, accepted.values())
        for change in work.pending.changes:
            edit = FileEdit(change.path, change.base, change.text, change.old if change.is_move else None)
            yield f"{_described(edit)}, not accepted yet"


def _described(edit: FileEdit) -> str:
    hunks = hunks_between(edit.before or "", edit.after or "")
    size = f"+{sum(len(hunk.new) for hunk in hunks):,} -{sum(len(hunk.old) for hunk in hunks):,}"
    if edit.moved_from:
        return f"{as_code(edit.path)} ({size}), moved from {as_code(edit.moved_from)}"
    state = "new, " if edit.before is None else "deleted, " if edit.after is None else ""
    return f"{as_code(edit.path)} ({state}{size})"


def _reason(task: Task, prose: Callable[[str], str]) -> str:
    if task.is_fix:
        targets = (f"{as_code(each.place)} {prose(each.message)}" for each in without_twins(task.targets.all))
        return f"To fix:\n\n{_bullets(targets)}"
    lines = first_few(prose(task.caption or task.objective).splitlines(), _MAX_LISTED)
    return "The request was:\n\n" + "\n".join(f"> {line}" for line in lines)


def _diagnostics(work: Round) -> str:
    if (report := work.report) is None:
        return "The edit has no verdict."
    kinds = {
        "Fixed": in_lines(report.fixed),
        "Still there": in_lines(report.remaining),
        "New": in_lines(report.new),
        "Silenced": report.suppressions,
    }
    listed = _bullets(f"{kind}: {as_code(line)}" for kind, lines in kinds.items() for line in lines)
    return f"{as_prose(report.headline)}\n\n{listed}".strip()


def _tests(work: Round) -> str:
    if (tests := work.tests) is None:
        return "No tests ran on this edit."
    lines = [f"Fails: {as_code(name)}" for name in tests.failures]
    lines += (
        f"Added: {as_code(test.name)} {test.without_draft} without the change" for test in tests.new_tests
    )
    lines += (f"Flaky: {as_code(name)}" for name in tests.flaky)
    lines += (f"Fails without the change too: {as_code(name)}" for name in tests.old_failures)
    return f"{as_prose(' '.join([tests.headline, *tests.evidence]))}\n\n{_bullets(lines)}".strip()


def _gaps(work: Round) -> Iterator[str]:
    if work.is_partial:
        yield _PARTIAL
    yield from map(as_prose, work.report.gaps if work.report else ["No checker has looked at the edit."])
    if work.tests is None or work.tests.status == "not_run":
        yield "The edit was not tested."
    else:
        yield from (f"No test ran {as_code(f'{line.path}:{line.line}')}." for line in work.tests.missed_lines)
        yield from (f"Lines not measured: {as_prose(file)}" for file in work.tests.unmeasured)


def _bullets(lines: Iterable[str]) -> str:
    return "\n".join(
        f"- {' '.join(line.split())}" for line in first_few([*dict.fromkeys(lines)], _MAX_LISTED)
    )
