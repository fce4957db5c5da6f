"""A user and the agent work on the same files in any order, and nothing of the user's is lost.

Every line is unique, so each can be followed. Commands run in a plain copy of the draft.
For a long run, with the steps counted:
LSP_AGENT_TEST_RUNS=2500 pytest -s tests/unit/test_interleaving.py
"""

import asyncio
import errno
import json
import os
import shutil
import subprocess
import tempfile
from contextlib import suppress
from itertools import count
from pathlib import Path

from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from lsp_agent.core.entries import Drafted, Record, Requested, Reviewed, ToolRan
from lsp_agent.core.errors import ToolError
from lsp_agent.core.messages import Attempt, Reply, ToolCall, ToolResult
from lsp_agent.core.tasks import PathScope
from lsp_agent.core.text import split_lines
from lsp_agent.sandbox import Ran
from lsp_agent.store.codec import Codec
from lsp_agent.tools.writes import take_writes
from lsp_agent.transcript import Transcript
from lsp_agent.workspace.disk import read_text, set_traits
from lsp_agent.workspace.reversal import reversal
from lsp_agent.workspace.review import accepting, file_reviews, rejecting
from lsp_agent.workspace.transaction import Transaction
from tests.support.file_operations import before_each_operation, tree_of, write_edits
from tests.support.tools import Project

RUNS = int(os.environ.get("LSP_AGENT_TEST_RUNS", 20))
NAMES = ("a.txt", "b é.txt", "c.txt")
paths, places = st.sampled_from(NAMES), st.integers(0, 30)
ways, choices = (
    st.sampled_from(["insert", "replace", "delete"]),
    st.lists(st.booleans(), min_size=1, max_size=4),
)
COMMANDS = {
    "move": 'mv "$1" "$2"',
    "move and append": 'mv "$1" "$2" && echo "$3" >> "$2"',
    "move and leave a shim": 'mv "$1" "$2" && echo "$3" > "$1"',
    "swap": 'test -f "$2" && mv "$1" t && mv "$2" "$1" && mv t "$2"',
    "move out of the project": 'mv "$1" ../elsewhere',
    "append": 'echo "$3" >> "$1"',
}


class Killed(BaseException):
    pass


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
        (self.project.root / NAMES[0]).chmod(0o600)
        (self.project.root / NAMES[1]).chmod(0o755)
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
        if path not in self.transcript.state.seen:
            self.agent_reads(path)
        new = f"agent {next(self.serials)}.\n"
        if not (lines := split_lines(self.transcript.state.seen.get(path) or "")):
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
        if path not in self.transcript.state.seen:
            self.agent_reads(path)
        seen = self.transcript.state.seen.get(path) or ""
        if to != path:
            self.call("edit", edits=[{"path": path, "move_to": to}])
        elif self.call("edit", edits=[{"path": path, "delete": True}]):
            self.doomed.update(seen.splitlines())

    @rule(command=st.sampled_from(sorted(COMMANDS)), path=paths, to=paths)
    def agent_runs(self, command, path, to):
        snapshot, view = self.project.context.snapshot, self.scratch / "view"
        shutil.rmtree(view, ignore_errors=True)
        view.mkdir()
        texts = {name: snapshot.read(name) for name in NAMES}
        for name in (name for name in NAMES if texts[name] is not None):
            (view / name).write_bytes(texts[name].encode())
        words = ["sh", "-c", COMMANDS[command], "sh", path, to, f"agent {next(self.serials)}."]
        subprocess.run(words, cwd=view, capture_output=True, check=False)
        written = {name: text for name in NAMES if (text := read_text(view, name)) != texts[name]}

        writes = take_writes(Ran(0, "", "", view, written, {}), snapshot, snapshot, PathScope())
        self.record(Drafted(writes.changes, ""))
        if command.startswith("move") and command != "move out of the project" and to in writes.taken:
            self.doomed.update((texts[to] or "").splitlines())  # it was overwritten

    @rule(chosen=choices, undoes=st.booleans())
    def accept(self, chosen, undoes):
        before, modes = self.files(), self.modes()
        decision = accepting(self.project.context.snapshot, self.hunks(chosen))
        self.write(decision.edits)
        self.record(
            Reviewed(True, (), decision.rest.changes_since(self.transcript.draft), "", decision.edits)
        )

        after = self.files()
        had, has = ({line.rstrip() for text in side.values() for line in text} for side in (before, after))
        assert had - has <= self.doomed
        for file in decision.decided:
            source = file.moved_from or file.path
            if file.action in ("edit", "rename") and source in modes:
                assert self.modes()[file.path] == modes[source]
            if file.action == "edit":
                in_hunks = {line.rstrip() for each in file.hunks for line in (*each.hunk.old, *each.hunk.new)}
                old, new = (
                    [x for x in side[source] if x.rstrip() not in in_hunks] for side in (before, after)
                )
                assert old == new
        decided = {path for file in decision.decided for path in (file.path, file.moved_from)}
        assert all(before[path] == after[path] for path in NAMES if path not in decided)
        if undoes:
            self.write(reversal(self.project.context.snapshot.without_draft(), decision.edits))
            assert self.files() == before
            assert self.modes().items() >= modes.items()

    @rule(chosen=choices, how=st.sampled_from(["failure", "signal", "kill"]), at=st.integers(0, 25))
    def accept_is_interrupted(self, chosen, how, at):
        root = self.project.root
        edits = accepting(self.project.context.snapshot, self.hunks(chosen)).edits
        on_disk = [edit for edit in edits if edit.source not in self.project.buffers]
        before, signals = tree_of(root), []

        def step_in(number):
            if number == at and how == "signal":
                signals.append(number)
            elif number == at:
                raise Killed if how == "kill" else OSError(errno.ENOSPC, "No space left on device")

        with before_each_operation(root, step_in), suppress(ToolError, Killed):
            Transaction(root, "name", edits, ()).apply(on_disk, lambda: bool(signals))
        assert Transaction(root, "name", edits, ()).roll_back() == {}
        assert tree_of(root) == before

    @rule(chosen=choices)
    def reject(self, chosen):
        rest = rejecting(self.project.context.snapshot, self.hunks(chosen)).rest
        self.record(Reviewed(False, (), rest.changes_since(self.transcript.draft)))

    @rule()
    def restart(self):
        self.codec, earlier, self.transcript = Codec(), self.transcript, Transcript()
        for record in self.codec.decode(self.log.splitlines()):
            self.transcript.add(record.entry)
        assert (self.transcript.draft, self.transcript.state.seen) == (earlier.draft, earlier.state.seen)

    def write(self, edits):
        root, buffers = self.project.root, self.project.buffers
        in_editor = [edit for edit in edits if edit.source in buffers]
        write_edits(root, [edit for edit in edits if edit not in in_editor])
        for edit in in_editor:  # as an editor does
            assert buffers.pop(edit.source) == edit.before
            if edit.after is None:
                (root / edit.source).unlink(missing_ok=True)
                continue
            if edit.moved_from and (root / edit.source).exists():
                (root / edit.source).rename(root / edit.path)
            if edit.traits:
                (root / edit.path).touch()
                set_traits(root / edit.path, edit.traits)
            buffers[edit.path] = edit.after

    def modes(self):
        return {path: mode for path, (mode, _) in tree_of(self.project.root).items()}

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
        call, before = ToolCall("id", name, json.dumps(arguments)), self.files()
        self.record(Requested(Attempt(Reply("model", calls=(call,))), None, None, 0, None))
        ran = ToolRan(ToolResult("id", "", failed=True))
        try:
            outcome = self.loop.run_until_complete(self.project.tools.run(call, self.project.context))
            ran = ran if cancelled else ToolRan(ToolResult("id", ""), outcome.changes, outcome.shown)
        except ToolError:
            pass
        self.record(ran)
        assert self.files() == before
        return not ran.result.failed

    def record(self, entry):
        self.log += self.codec.encode(Record(0, entry))
        self.transcript.add(entry)
        self.project.draft, self.project.seen = self.transcript.draft, self.transcript.state.seen


def test_no_order_of_typing_saving_editing_deciding_and_restarting_loses_a_character():
    steps = []
    chosen = settings(max_examples=RUNS, stateful_step_count=50, phases=[Phase.generate])
    run_state_machine_as_test(lambda: Interleaving(steps), settings=chosen)
    print(f"{sum(steps):,} steps")
