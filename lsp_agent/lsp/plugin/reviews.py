"""A review as an editor draws it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from itertools import groupby

from lsp_agent.core.checks import without_twins
from lsp_agent.core.events import ReviewChanged
from lsp_agent.core.review import FileReview, Review, ReviewHunk
from lsp_agent.core.test_results import lines_in_brief
from lsp_agent.core.text import Position
from lsp_agent.lsp.documents import Documents
from lsp_agent.view.items import VERDICT_TONES, tested
from lsp_agent.view.pending import tests_in_brief
from lsp_agent.view.types import FileView, HunkView, NewError, ReviewView, Span, Standing, Tone

_WORD = re.compile(r"\w+|\n|[^\S\n]+|.")
_MAX_COMPARED = 1500  # characters; in a longer hunk, marked words are only noise
_MAX_CHANGED_SHARE = 0.7


def review_view(pending: ReviewChanged, title: str, standing: Standing, documents: Documents) -> ReviewView:
    review, report = pending.review, pending.review.report
    tests = tested(review.tests)
    if report and not report.acceptable and review.tests.command and review.tests.status == "not_run":
        tests = replace(tests, title="Tests not run: the edit must pass the checkers first.", tone="normal")
    files = tuple(
        FileView(
            uri=documents.uri_of(pending.root, file.moved_from or file.path),
            path=file.path,
            action=file.action,
            title=_title(file),
            hunks=tuple(
                _with_evidence(_hunk_view(hunk, documents), review, file, hunk, documents)
                for hunk in file.hunks
            ),
            cell_hunks=tuple(_cell_hunks(file, documents)),
        )
        for file in pending.review.files
    )
    return ReviewView(
        session=pending.session,
        verdict=report.verdict if report else None,
        label=_label(review),
        tone=tone_of(review) if report else "normal",
        files=files,
        tests=tests,
        title=title,
        standing=standing,
        caution=_caution(review, standing),
        can_run_tests=bool(report and report.acceptable and review.tests.command)
        and review.tests.status in ("not_run", "failed"),
    )


def _label(review: Review) -> str:
    """The reason comes last, since a narrow window cuts the label's end."""
    report, tests = review.report, review.tests
    if report is None:
        return "checking again"
    if report.verdict == "failing":
        found = (report.new_errors or report.remaining)[0]
        return f"failing: {found.message} ({'new' if report.new_errors else 'still there'} at {found.place})"
    if report.verdict == "unchecked" and report.has_no_code and tests.status != "failed":
        return " · ".join(filter(None, ("no code to check", tests_in_brief(tests))))
    label = " · ".join(filter(None, (report.verdict, tests_in_brief(tests) if report.acceptable else "")))
    if tests.status == "failed":
        return f"{label}: {next(iter(tests.failures), tests.detail)}"
    return f"{label}{': ' if label == report.verdict else ' · '}{report.reason}" if report.reason else label


def _caution(review: Review, standing: Standing) -> str | None:
    if standing == "tests_failed":
        return review.tests.headline
    if standing in ("failing", "suppressed"):
        fault = "The edit is failing" if standing == "failing" else "The edit only hides an error"
        return f"{fault}: {review.report.reason}" if review.report else f"{fault}."
    return None


def tone_of(review: Review) -> Tone:
    """Green only when the verdict is, and the tests too where there are any."""
    tone = VERDICT_TONES[review.report.verdict] if review.report else "normal"
    if review.tests.status == "failed" or (tone == "good" and review.tests.command):
        return tested(review.tests).tone
    return tone


def _title(file: FileReview) -> str:
    return f"{file.action.capitalize()} {f'{file.moved_from} to ' if file.moved_from else ''}{file.path}"


def _with_evidence(
    view: HunkView, review: Review, file: FileReview, hunk: ReviewHunk, documents: Documents
) -> HunkView:
    """Adds what the tests and the checkers say of the hunk's own lines."""
    drafted, lines = file.new_lines(hunk), review.tested_lines(file, hunk)
    errors = []
    for found in without_twins(review.report.new_errors) if review.report else ():
        start, end = found.range.start, found.range.end
        if found.path == file.path and start.line in drafted:
            index = start.line - drafted.start
            text = view.new_lines[index]
            columns = start.column, end.column if end.line == start.line else len(text)
            first, last = (documents.mapper(text).to_units(Position(0, column)) for column in columns)
            errors.append(NewError(Span(index, first, last), found.message))
    return replace(
        view,
        tested=lines_in_brief(lines) if lines else "",
        untested_lines=tuple(each.line - 1 - drafted.start for each in lines if not each.has_run),
        errors=tuple(errors),
        drafted_line=drafted.start,
    )


def _cell_hunks(file: FileReview, documents: Documents) -> Iterator[HunkView]:
    hunks = tuple(replace(hunk, hunk=hunk.in_cells) for hunk in file.hunks if hunk.in_cells)
    by_cell = replace(file, hunks=hunks)
    for hunk in hunks:
        yield replace(_hunk_view(hunk, documents), drafted_line=by_cell.new_lines(hunk).start)


def _hunk_view(pending: ReviewHunk, documents: Documents) -> HunkView:
    old, new = (tuple(line.rstrip("\r\n") for line in side) for side in (pending.hunk.old, pending.hunk.new))
    old_text = "\n".join(old)
    new_text = "\n".join(new)
    old_spans = new_spans = tuple[Span, ...]()
    if old and new and len(old_text) + len(new_text) <= _MAX_COMPARED:
        old_words = _WORD.findall(old_text)
        new_words = _WORD.findall(new_text)
        # The longest runs are matched first, which reads better here than the fewest changes do.
        same = SequenceMatcher(None, old_words, new_words, autojunk=False).get_matching_blocks()
        removed = set(range(len(old_words))).difference(*(range(run.a, run.a + run.size) for run in same))
        added = set(range(len(new_words))).difference(*(range(run.b, run.b + run.size) for run in same))
        if len(removed) <= len(old_words) * _MAX_CHANGED_SHARE:
            old_spans = tuple(_spans(old_words, removed, documents))
            new_spans = tuple(_spans(new_words, added, documents))
    return HunkView(pending.id, pending.hunk.start, old, new, old_spans, new_spans, pending.conflict)


def _spans(words: Sequence[str], changed: set[int], documents: Documents) -> Iterator[Span]:
    mapper = documents.mapper("".join(words))
    offset = 0
    for is_changed, run in groupby(
        range(len(words)), key=lambda index: index in changed and words[index] != "\n"
    ):
        length = sum(len(words[index]) for index in run)
        if is_changed:
            start = mapper.position(offset)
            end = Position(start.line, start.column + length)
            yield Span(start.line, mapper.to_units(start), mapper.to_units(end))
        offset += length
