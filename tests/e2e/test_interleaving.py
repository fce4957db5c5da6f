"""The same as tests/unit/test_interleaving.py, through the real server: typing in the middle of a request,
real cancels, accepts by `workspace/applyEdit`, and kills. LSP_AGENT_TEST_STEPS=N makes a longer run.
"""

import os
import random
import re
import threading
from contextlib import suppress
from itertools import count

import pytest

from tests.support.editor import Editor, Refused, span
from tests.support.files import write
from tests.support.model_server import call, held, say
from tests.support.plugin import PLUGIN, sent

pytestmark = pytest.mark.slow
ENDINGS = {"a.txt": "\n", "b é#.txt": "\r\n", "closed.txt": "\n"}
STEPS = int(os.environ.get("LSP_AGENT_TEST_STEPS", 120))


class Day:
    """Every line is unique, so each can be followed."""

    def __init__(self, root, model):
        self.root, self.model, self.random, self.serials = root, model, random.Random(8), count()
        self.doomed, self.accepted = set(), 0  # the lines that the agent saw and meant to remove
        write(root, {path: "".join(self.line(path) for _ in range(8)).encode() for path in ENDINGS})
        self.start({})

    def start(self, unsaved):
        self.editor = Editor(self.root, capabilities=PLUGIN)
        for path in [*ENDINGS][:2]:
            self.editor.open(path, unsaved.get(self.root / path, (0, None))[1])

    def type(self):
        path = self.random.choice([*ENDINGS][:2])
        start, end, new = self.change(path, self.lines(path))
        self.editor.change(path, (span(start, 0, end, 0), new))

    def save(self):
        for file, (_, text) in self.editor.buffers.items():
            file.write_bytes(text.encode())
            self.editor.notify("textDocument/didSave", {"textDocument": {"uri": file.as_uri()}})
        if self.editor.buffers.pop(file := self.root / "closed.txt", None):  # an accept opened it
            self.editor.notify("textDocument/didClose", {"textDocument": {"uri": file.as_uri()}})

    def write_from_outside(self):
        self.save()
        start, end, new = self.change("closed.txt", lines := self.lines("closed.txt"))
        write(self.root, {"closed.txt": "".join([*lines[:start], new, *lines[end:]]).encode()})

    def turn(self):
        before, gate, paths = self.files(), threading.Event(), self.random.sample([*ENDINGS], 2)
        olds = [(path, self.random.choice(before[path]).rstrip() + "\n") for path in paths]
        edits = [
            {
                "path": path,
                "old": old,
                "new": old * self.random.randrange(2) + f"agent {next(self.serials)} μ😀.\n",
            }
            for path, old in olds
        ]
        self.doomed |= {each["old"].rstrip() for each in edits if each["old"] not in each["new"]}
        first = len(self.model.requests) + 1
        self.model.script(held(call("edit", edits=edits, done="Edited."), gate))
        self.editor.request("lspAgent/send", {"text": " ".join(f'@"{path}"' for path in paths)})
        self.model.wait_for_requests(first)
        for _ in range(self.random.randrange(3)):
            self.random.choice([self.type, self.type, self.save, self.write_from_outside])()
        before = self.files()
        if self.random.random() < 0.2:
            self.editor.request("lspAgent/cancel", {})
        gate.set()
        self.editor.wait(
            lambda m: m.get("method") == "lspAgent/ended" and m["params"]["session"] == self.shown
        )
        assert self.files() == before

    def accept(self):
        before, hunks = self.files(), self.decide("accept")
        after, named = self.files(), {line for h in hunks for line in (*h["oldLines"], *h["newLines"])}
        for path in ENDINGS:
            assert {line.rstrip() for line in {*before[path]} - {*after[path]}} <= self.doomed
            assert len({*after[path]}) == len(after[path])
            outside = [
                [line for line in side[path] if line.rstrip() not in named] for side in (before, after)
            ]
            assert outside[0] == outside[1]
            assert all(re.search(r"\r?\n", line)[0] == ENDINGS[path] for line in after[path])
        self.accepted += before != after

    def reject(self):
        before = self.files()
        self.decide("reject")
        assert self.files() == before

    def kill(self):
        before = self.files()
        self.editor.process.kill()
        self.editor.process.wait()
        self.editor.__exit__()
        unsaved = self.editor.buffers
        self.start(unsaved)
        if closed := unsaved.get(self.root / "closed.txt"):
            self.editor.open("closed.txt", closed[1])
        assert self.files() == before

    def decide(self, how):
        """On the review as the editor last heard of it, which typing may have outdated."""
        self.editor.request("lspAgent/sessions", {})
        reviews = [r for r in {r["session"]: r for r in sent(self.editor, "review")}.values() if r["files"]]
        if not reviews:
            return []
        for old in reviews[:-4]:  # as nobody keeps dozens of reviews open
            every = [hunk["id"] for file in old["files"] for hunk in file["hunks"]]
            with suppress(Refused):
                self.editor.request("lspAgent/reject", {"session": old["session"], "hunks": every})
        review = self.random.choice(reviews[-4:])
        hunks = [hunk for file in review["files"] for hunk in file["hunks"] if self.random.random() < 0.7]
        with suppress(Refused):
            self.editor.request(
                f"lspAgent/{how}", {"session": review["session"], "hunks": [h["id"] for h in hunks]}
            )
        return hunks

    @property
    def shown(self):
        return next((panel["session"] for panel in reversed(sent(self.editor, "panel"))), None)

    def line(self, path):
        return f"user {next(self.serials)} é😀.{ENDINGS[path]}"

    def change(self, path, lines):
        start = self.random.randrange(len(lines))
        removed, added = self.random.choice([(0, 1), (1, 1), (1, len(lines) < 6), (1, len(lines) < 12)])
        return start, start + removed, self.line(path) * added

    def lines(self, path):
        is_open = self.root / path in self.editor.buffers
        return (self.editor.text(path) if is_open else (self.root / path).read_bytes().decode()).splitlines(
            True
        )

    def files(self):
        return {path: self.lines(path) for path in ENDINGS}


def test_no_order_of_events_in_an_editor_loses_a_character(root, model):
    model.answer_all(say("That edit was refused."))
    day = Day(root, model)
    weights = {day.type: 8, day.save: 2, day.write_from_outside: 2, day.turn: 5, day.accept: 6, day.reject: 2}
    try:
        for number, step in enumerate(day.random.choices([*weights], [*weights.values()], k=STEPS), 1):
            step()
            if number % 100 == 0:
                day.kill()
    finally:
        day.editor.__exit__()
    assert day.accepted > STEPS / 30
