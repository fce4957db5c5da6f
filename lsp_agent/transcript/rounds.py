"""A session's log, folded into its rounds of work: what was asked, what was drafted, and the evidence."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from lsp_agent.core import entries
from lsp_agent.core.checks import Report
from lsp_agent.core.draft import Draft
from lsp_agent.core.review import Accepted
from lsp_agent.core.tasks import Task
from lsp_agent.core.test_results import TestRun
from lsp_agent.transcript.fold import Transcript


@dataclass
class Round:
    """One draft, from its first change to the user's decisions on it."""

    tasks: dict[int, Task] = field(default_factory=dict)  # the user's, by the turn that changed the draft
    summaries: dict[int, str] = field(default_factory=dict)  # of those turns
    report: Report | None = None  # on the whole draft, as it stood before the first decision
    tests: TestRun | None = None
    accepts: list[Accepted] = field(default_factory=list)
    pending: Draft = field(default_factory=Draft)
    is_decided: bool = False  # in part, at least
    is_partial: bool = False  # some of what the evidence is about was rejected, undone or drafted anew


def rounds_of(records: Iterable[entries.Record]) -> list[Round]:
    """Those of which something stands: an accept that was not undone, or a pending draft."""
    transcript, rounds = Transcript(), [Round()]
    for record in records:
        before = transcript.draft
        transcript.add(entry := record.entry)
        current = rounds[-1]
        if isinstance(entry, entries.Reviewed):
            current.is_decided = True
            if entry.accepted:
                current.accepts.append(transcript.accepts[-1])
            else:
                current.is_partial = True
        elif transcript.draft != before:
            if current.accepts or not before:
                current.is_partial |= bool(before)
                rounds.append(current := Round())
            _follow_the_draft(current, transcript, entry)
        elif isinstance(entry, entries.Checked) and not current.is_decided:
            if current.report and current.report.judged != entry.report.judged:  # the user has typed
                current.tests = None
            current.report = entry.report
        elif isinstance(entry, entries.Tested) and not (current.is_decided and current.tests):
            current.tests = entry.run
        elif isinstance(entry, entries.TurnEnded) and entry.summary and transcript.turns in current.tasks:
            current.summaries.setdefault(transcript.turns, entry.summary)
    rounds[-1].pending = transcript.draft
    for each in rounds:
        standing = [accept for accept in each.accepts if accept.number not in transcript.undone]
        each.is_partial |= len(standing) < len(each.accepts)
        each.accepts = standing
    return [each for each in rounds if each.accepts or each.pending]


def _follow_the_draft(current: Round, transcript: Transcript, entry: entries.Entry) -> None:
    current.report = current.tests = None
    current.is_decided = current.is_partial = False
    if isinstance(entry, entries.Rewound):
        current.tasks = {turn: task for turn, task in current.tasks.items() if turn < entry.turn}
        current.summaries = {turn: text for turn, text in current.summaries.items() if turn < entry.turn}
    elif transcript.tasks:
        current.tasks.setdefault(transcript.turns, (transcript.state.asked or transcript.tasks)[-1])
