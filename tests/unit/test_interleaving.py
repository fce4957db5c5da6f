"""A user and the agent work on the same files in any order, and nothing of the user's is lost.

Every line is unique, so each can be followed. For a long run, with the steps counted:
LSP_AGENT_TEST_RUNS=2500 pytest -s tests/unit/test_interleaving.py
"""

import asyncio
import json
import os
import shutil
import tempfile
from itertools import count
from pathlib import Path

from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from lsp_agent.core.entries import Record, Requested, Reviewed, ToolRan
from lsp_agent.core.errors import Refusal
from lsp_agent.core.messages import Attempt, Call, Reply, ToolResult
from lsp_agent.core.text import split_lines
from lsp_agent.store.codec import Codec
from lsp_agent.transcript import Transcript
from lsp_agent.workspace.disk import read_text, write_edits
from lsp_agent.workspace.review import accepting, file_reviews, rejecting
from tests.support.tools import Project

RUNS = int(os.environ.get("LSP_AGENT_TEST_RUNS", 20))
NAMES = ("a.txt", "b é.txt", "c.txt")
paths, places = st.sampled_from(NAMES), st.integers(0, 30)
ways, choices = (
    st.sampled_from(["insert", "replace", "delete"]),
    st.lists(st.booleans(), min_size=1, max_size=4),
)


class Interleaving(RuleBasedStateMachine):
    def __init__(self, steps):
        super().__init__()
        self.steps = steps
        steps.append(-1)  # the invariant is also checked before the first
        self.scratch = Path(tempfile.mkdtemp()).resolve()
        self.project, self.loop, self.serials = (
            Project(self.scratch / "project"),
            asyncio.new_event_loop(),
            count(),
        )
        self.project.write({path: "".join(self.line(path) for _ in range(8)) for path in NAMES[:2]})
        self.codec, self.log, self.transcript = Codec(), b"", Transcript()
        self.doomed = set()  # the lines that the agent saw and meant to remove

    def teardown(self):
        self.loop.close()
        shutil.rmtree(self.scratch)

    @invariant()
    def no_line_is_doubled(self):
        self.steps[-1] += 1
        assert all(len({*lines}) == len(lines) for lines in self.files().values())

    @rule(path=paths, place=places, way=ways)
    def type(self, path, place, way):
        self.project.buffers[path] = self.changed(path, self.users(path) or "", place, way)

    @rule(path=paths, closes=st.booleans())
    def save(self, path, closes):
        if path in self.project.buffers:
            self.project.write({path: self.project.buffers[path]})
            self.project.buffers = {p: t for p, t in self.project.buffers.items() if p != path or not closes}

    @rule(path=paths, place=places, way=ways, removes=st.integers(0, 9))
    def write_from_outside(self, path, place, way, removes):
        if removes == 9:
            (self.project.root / path).unlink(missing_ok=True)
        else:
            self.project.write(
                {path: self.changed(path, read_text(self.project.root, path) or "", place, way)}
            )

    @rule(path=paths)
    def agent_reads(self, path):
        self.call("read", path=path)

    @rule(path=paths, place=places, way=ways, cancelled=st.integers(0, 9))
    def agent_edits(self, path, place, way, cancelled):
        if path not in self.transcript.seen:
            self.agent_reads(path)
        new = f"agent {next(self.serials)}.\n"
        if not (lines := split_lines(self.transcript.seen.get(path) or "")):
            self.call("edit", edits=[{"path": path, "old": "", "new": new}])
            return
        old = lines[place % len(lines)].rstrip() + "\n"
        new = {"insert": old + new, "replace": new, "delete": ""}[way]
        if (
            self.call("edit", cancelled == 9, edits=[{"path": path, "old": old, "new": new}])
            and way != "insert"
        ):
            self.doomed.add(old.rstrip())

    @rule(path=paths, to=paths)
    def agent_moves_or_deletes(self, path, to):
        if path not in self.transcript.seen:
            self.agent_reads(path)
        # A move whose old name is then taken again is two hunks, which the user may part.
        taken = self.transcript.seen.get(path) if to == path else self.project.context.snapshot.read(path)
        change = {"delete": True} if to == path else {"move_to": to}
        if self.call("edit", edits=[{"path": path, **change}]):
            self.doomed.update((taken or "").splitlines())

    @rule(chosen=choices)
    def accept(self, chosen):
        before, decision = self.files(), accepting(self.project.context.snapshot, self.hunks(chosen))
        buffers = self.project.buffers
        write_edits(self.project.root, [edit for edit in decision.edits if edit.source not in buffers])
        for edit in (edit for edit in decision.edits if edit.source in buffers):  # as an editor does
            assert buffers.pop(edit.source) == edit.before
            if edit.after is None or edit.moved_from:
                (self.project.root / edit.source).unlink(missing_ok=True)
            buffers |= {} if edit.after is None else {edit.path: edit.after}
        self.record(Reviewed(True, (), decision.changes, "", decision.edits))

        after, moved = self.files(), {edit.source: edit.path for edit in decision.edits}
        had, has = ({line.rstrip() for text in side.values() for line in text} for side in (before, after))
        assert had - has <= self.doomed
        shown = [hunk.hunk for file in decision.decided for hunk in file.hunks]
        in_hunks = {line.rstrip() for hunk in shown for line in (*hunk.old, *hunk.new)}
        for path in NAMES:
            if path in moved or path not in moved.values():
                old, new = before[path], after[moved.get(path, path)]
                assert [x for x in old if x.rstrip() not in in_hunks] == [
                    x for x in new if x.rstrip() not in in_hunks
                ]

    @rule(chosen=choices)
    def reject(self, chosen):
        self.record(Reviewed(False, (), rejecting(self.project.context.snapshot, self.hunks(chosen)).changes))

    @rule()
    def restart(self):
        self.codec, earlier, self.transcript = Codec(), self.transcript, Transcript()
        for record in self.codec.decode(self.log.splitlines()):
            self.transcript.add(record.entry)
        assert (self.transcript.draft, self.transcript.seen) == (earlier.draft, earlier.seen)

    def line(self, path):
        return f"user {next(self.serials)}." + ("\r\n" if path == NAMES[1] else "\n")

    def changed(self, path, text, place, way):
        lines = split_lines(text)
        start = place % (len(lines) + 1)
        lines[start : start + (way != "insert")] = [self.line(path)] * (way != "delete")
        return "".join(lines)

    def users(self, path):
        return self.project.context.snapshot.user_text(path)

    def files(self):
        return {path: split_lines(self.users(path) or "") for path in NAMES}

    def hunks(self, chosen):
        hunks = [hunk for file in file_reviews(self.project.context.snapshot) for hunk in file.hunks]
        return [hunk.id for number, hunk in enumerate(hunks) if chosen[number % len(chosen)]]

    def call(self, name, cancelled=False, /, **arguments):
        """Whether it worked."""
        call, before = Call("id", name, json.dumps(arguments)), self.files()
        self.record(Requested(Attempt(Reply("model", calls=(call,))), None, None, 0, None))
        ran = ToolRan(ToolResult("id", "", failed=True))
        try:
            outcome = self.loop.run_until_complete(self.project.tools.run(call, self.project.context))
            ran = ran if cancelled else ToolRan(ToolResult("id", ""), outcome.changes, outcome.shown)
        except Refusal:
            pass
        self.record(ran)
        assert self.files() == before
        return not ran.result.failed

    def record(self, entry):
        self.log += self.codec.encode(Record(0, entry))
        self.transcript.add(entry)
        self.project.draft, self.project.seen = self.transcript.draft, self.transcript.seen


def test_no_order_of_typing_saving_editing_deciding_and_restarting_loses_a_character():
    steps = []
    chosen = settings(max_examples=RUNS, stateful_step_count=50, phases=[Phase.generate])
    run_state_machine_as_test(lambda: Interleaving(steps), settings=chosen)
    print(f"{sum(steps):,} steps")
