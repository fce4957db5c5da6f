"""Builds the code actions for tasks, pending reviews and open questions. No model is asked."""

from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from lsprotocol import converters, types

from lsp_agent.core.checks import Diagnostic
from lsp_agent.core.commands import ADD_TEST
from lsp_agent.core.events import Asked, ReviewChanged
from lsp_agent.core.messages import Json
from lsp_agent.core.text import Position, PositionMapper, Range, counted
from lsp_agent.lsp import names
from lsp_agent.lsp.documents import from_range, to_diagnostic, to_range
from lsp_agent.symbols.outline import definitions
from lsp_agent.symbols.tags import VALUE_KINDS
from lsp_agent.view.pending import tests_in_brief

_QUICK_FIX, _REWRITE = types.CodeActionKind.QuickFix, types.CodeActionKind.RefactorRewrite
_MAX_FIXES = 5
_as_json = converters.get_converter().unstructure


def task_actions(
    params: types.CodeActionParams,
    file: Path,
    mapper: PositionMapper,
    theirs: Sequence[types.Diagnostic],
    ours: Sequence[Diagnostic] | None,
) -> Iterator[types.CodeAction]:
    """`ours` stand in where the editor has no diagnostics. None means that they are not known yet."""
    here: Json = {"uri": params.text_document.uri}
    span = from_range(mapper, params.range)
    diagnostics = theirs or [
        to_diagnostic(mapper, found) for found in ours or () if set(found.range.lines) & set(span.lines)
    ]
    for diagnostic in sorted(diagnostics, key=lambda d: d.severity or 1)[:_MAX_FIXES]:
        title = f"Fix with agent: {_shortened(diagnostic.message)}"
        yield _action(
            title, _QUICK_FIX, names.FIX, here | {"diagnostics": [_as_json(diagnostic)]}, [diagnostic]
        )
    if ours is None:
        yield _action("Fix with agent", _QUICK_FIX, names.FIX, here | {"range": _as_json(params.range)})

    subject = _subject(file, mapper, span)
    if diagnostics:
        yield _action("Fix all in this file with agent", _QUICK_FIX, names.FIX, here)
    if diagnostics or subject:
        place = here | {"range": _as_json(to_range(mapper, subject or span))}
        about = place | {"diagnostics": [*map(_as_json, diagnostics)]}
        yield _action("Explain with agent", _QUICK_FIX if diagnostics else _REWRITE, names.EXPLAIN, about)
    if subject:
        yield _action("Edit selection with agent", _REWRITE, names.EDIT, place)
        yield _action("Generate tests with agent", _REWRITE, names.GENERATE_TESTS, place)
        yield _action("Document with agent", _REWRITE, names.DOCUMENT, place)


def review_actions(
    reviews: Iterable[ReviewChanged], working: Mapping[str, str], file: Path, lines: range
) -> Iterator[types.CodeAction]:
    """For editors that cannot ask a question, and for users who dismissed it."""
    for pending in reviews:
        review = pending.review
        verdict = review.report.verdict if review.report else None
        whole: Json = {
            "session": pending.session,
            "verdict": verdict or "verified",
            "hunks": [hunk.id for hunk in review.hunks],
        }
        paths = ", ".join(changed.path for changed in review.files[:2])
        if len(review.files) > 2:
            paths += ", ..."
        what = f"the agent's edit to {paths}"
        facts = ", ".join(filter(None, (verdict or "being checked", tests_in_brief(review.tests))))
        yield _action(f"Accept {what} ({facts})", _QUICK_FIX, names.ACCEPT, whole)
        yield _action(f"Reject {what}", _QUICK_FIX, names.REJECT, whole)
        yield _action(f"Show the diff of {what}", _QUICK_FIX, names.SHOW_DIFF, whole)
        if missed := len(review.tests.missed_lines):
            title = f"Add a test for {counted(missed, 'changed line')} that no test runs"
            yield _action(title, _QUICK_FIX, names.ASK, {"session": pending.session, "instruction": ADD_TEST})
        in_file = (
            hunk for changed in review.files if pending.root / changed.path == file for hunk in changed.hunks
        )
        ids = [
            h.id
            for h in in_file
            if h.hunk.start < lines.stop and lines.start < max(h.hunk.end, h.hunk.start + 1)
        ]
        if ids and len(ids) < len(review.hunks):
            these = "this hunk" if len(ids) == 1 else f"these {counted(len(ids), 'hunk')}"
            yield _action(f"Accept only {these}", _QUICK_FIX, names.ACCEPT, whole | {"hunks": ids})
            yield _action(f"Reject only {these}", _QUICK_FIX, names.REJECT, whole | {"hunks": ids})
    for session, title in working.items():
        yield _action(f"Cancel the agent's task: {title}", _QUICK_FIX, names.CANCEL, {"session": session})


def question_actions(questions: Iterable[Asked], seen: Container[str]) -> Iterator[types.CodeAction]:
    """A title is too short for a command, so a yes is offered only for one that has been `seen` whole."""
    for asked in questions:
        question, which = asked.question, {"question": asked.id}
        about = _shortened(" ".join((question.detail or question.text).split()))
        yield _action(f"Show the agent's question: {about}", _QUICK_FIX, names.SHOW_QUESTION, which)
        may_agree = question.kind == "question" or asked.id in seen
        for option in question.options if may_agree else question.options[-1:]:
            yield _action(f"{option}: {about}", _QUICK_FIX, names.ANSWER, which | {"answer": option})


def of_kinds(actions: Iterable[types.CodeAction], only: Iterable[str] | None) -> list[types.CodeAction]:
    def name(kind: object) -> str:
        return f"{getattr(kind, 'value', kind)}."

    return [a for a in actions if not only or any(name(a.kind).startswith(name(kind)) for kind in only)]


def _subject(file: Path, mapper: PositionMapper, span: Range) -> Range | None:
    """The selection, or the definition whose header the cursor is on."""
    start = mapper.offset(span.start)
    end = mapper.offset(span.end)
    if end - start > 1 and mapper.text[start:end].strip():  # in Helix the cursor is a selection of one
        return span
    headed = (d for d in definitions(file.name, mapper.text) if d.name_line == span.start.line)
    found = next((d.range for d in headed if d.kind not in VALUE_KINDS), None)
    return Range(Position(found.start.line, 0), found.end) if found else None


def _shortened(message: str) -> str:
    line = message.strip().partition("\n")[0]
    return line if len(line) <= 70 else f"{line[:69]}…"


def _action(
    title: str, kind: str, command: str, argument: Json, diagnostics: list[types.Diagnostic] | None = None
) -> types.CodeAction:
    run = types.Command(title=title, command=command, arguments=[argument])
    return types.CodeAction(title=title, kind=kind, diagnostics=diagnostics, command=run)
