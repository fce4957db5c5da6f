"""The status message. Code writes it from the log; no text from a file or a tool gets into it."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime

from lsp_agent.core.billing import dollars
from lsp_agent.core.draft import Draft
from lsp_agent.core.labels import labelled
from lsp_agent.core.messages import ContentPart
from lsp_agent.core.tasks import PathScope
from lsp_agent.core.test_results import TestRun
from lsp_agent.core.text import counted, digest, first_few
from lsp_agent.ledger import Ledger
from lsp_agent.transcript import Transcript
from lsp_agent.transcript.progress import STOP_AFTER, WARN_AFTER

MAX_FILES = 15
_FEW_STEPS = 2
_NEARLY_SPENT = 0.8
_MARKS = {"pending": "[ ]", "doing": "[>]", "done": "[x]"}
_AFTER_FAILING = {
    "edit": "read the file again, or ask",
    "apply_patch": "read the file again, or ask",
    "read": "search for the right path",
}


@dataclass(frozen=True)
class Surroundings:
    now: datetime
    folder: str
    platform: str
    changed_files: Sequence[str] = ()  # since the model saw them


def status_part(transcript: Transcript, ledger: Ledger, around: Surroundings) -> ContentPart:
    """Its version leaves out the clock, so time alone never makes it news."""
    lines = [
        f"Folder: {_name(around.folder)} ({around.platform})",
        *_path_scope(transcript.task.path_scope),
        *_budget(transcript, ledger),
        *_calls(transcript),
        *_draft(transcript),
        *(f"{_MARKS[item.status]} {item.text}" for item in transcript.state.todo),
    ]
    if around.changed_files:
        lines.append(
            f"Changed since you saw them, so read before relying on them: {_names(around.changed_files)}"
        )
    elapsed = max(0, around.now.timestamp() - ledger.turn_began)
    clock = f"Time: {around.now:%Y-%m-%d %H:%M %z}, {elapsed:.0f} s into turn {ledger.turn}"
    text = labelled("agent_status", "\n".join([clock, *lines]))
    return ContentPart("status", text, "status", digest(str(ledger.turn), *lines))


def _path_scope(path_scope: PathScope) -> Iterator[str]:
    layers = path_scope.layers
    for title, sides in (
        ("Readable", [c.readable for c in layers]),
        ("Editable", [c.editable for c in layers]),
    ):
        if title == "Editable" and not path_scope.editable:
            yield "Read-only: answer in words"
        elif limits := dict.fromkeys(side for side in sides if side != PathScope().readable):
            yield f"{title}: {'; within '.join(map(_names, limits))}"


def _budget(transcript: Transcript, ledger: Ledger) -> Iterator[str]:
    limits = transcript.task.limits
    steps = limits.steps - transcript.steps
    left = [counted(steps, "step")]
    if not ledger.charges or ledger.charges[-1].cost is not None:
        left.append(dollars(max(0, limits.cost - ledger.turn_cost)))
    used = (
        min(ledger.charges[-1].usage.whole_input, ledger.next_request_tokens)
        if ledger.charges and transcript.state.messages
        else 0
    )
    left.append(f"{max(0, transcript.room - used):,} tokens of context")
    is_low = ledger.turn_cost >= limits.cost * _NEARLY_SPENT
    advice = ". Finish now, or say what is left" if is_low or steps <= _FEW_STEPS else ""
    yield f"Left: {', '.join(left)}{advice}"


def _calls(transcript: Transcript) -> Iterator[str]:
    offered = [tool.name for tool in transcript.state.configured.tools] if transcript.state.configured else []
    known = {*offered, *_AFTER_FAILING}  # any other name is the model's invention
    counts = {name: count for name, count in sorted(transcript.calls.items()) if name in known}
    if unknown := transcript.calls.total() - sum(counts.values()):
        counts["unknown tools"] = unknown
    if counts:
        yield f"Calls: {', '.join(f'{name} {count}' for name, count in counts.items())}"
    for (name, _), count in transcript.failures.most_common(3):
        if count > 1:
            advice = _AFTER_FAILING.get(name, "try another way, or ask")
            yield f"The same {name if name in known else 'call'} failed {count} times: {advice}"
    if (fruitless := transcript.progress.fruitless_steps) >= WARN_AFTER:
        advice = f"At {STOP_AFTER} the turn ends: change course, or ask"
        yield f"Warning: {fruitless} steps in a row only failed or repeated. {advice}"


def _draft(transcript: Transcript) -> Iterator[str]:
    if not transcript.draft:
        yield "Draft: empty"
        return
    files = [_name(path) + _fate(transcript.draft, path) for path in transcript.draft.paths]
    yield f"Draft, not applied: {_listed(files)}"
    report = transcript.report
    verdict: str = report.verdict if report else "none until you edit or finish"
    if report and report.verdict == "failing":
        verdict += f" ({len(report.remaining)} still there, {len(report.new_errors)} new): mend those first"
    tests = transcript.tests if transcript.tests and transcript.is_tested else TestRun()
    status = f"Automatic tests: {tests.status.replace('_', ' ')}"  # as opposed to the model's own commands
    yield " ".join([f"Verdict: {verdict}. {status}", *(f"({each})" for each in tests.evidence)])
    # The obstacle outlasts a change of the draft.
    if (last := transcript.tests) and last.cause:
        yield f"The tests cannot all run: {last.cause}. Tell the user if that matters."


def _fate(draft: Draft, path: str) -> str:
    if path not in draft.by_new:
        return " (deleted)"
    return "" if path in draft.by_old else " (new)"


def _names(paths: Sequence[str]) -> str:
    return _listed([*map(_name, paths)])


def _listed(items: Sequence[str]) -> str:
    return ", ".join(first_few(items, MAX_FILES))


def _name(path: str) -> str:
    """A file can be named so as to read like a line of the status."""
    return path if re.fullmatch(r"[\w./\\*:@+-]+", path) else json.dumps(path)
