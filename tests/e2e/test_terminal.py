"""Tests, approvals, questions and plans on the command line, with and without somebody there."""

import os
import pty
import select
import subprocess
import threading

import pytest

from tests.support.cli import COMMAND, lsp_agent
from tests.support.environment import program
from tests.support.files import SHOP, contents, write
from tests.support.model_server import call, held, say
from tests.support.scenario import mend_cart

pytestmark = pytest.mark.slow
PLAN = "# Count\n## Success criteria\n- Typed.\n## Steps\n1. Mend it.\n## Files\n- `shop/cart.py`\n"


class Terminal:
    def __init__(self, folder, *arguments):
        self._ours, theirs = pty.openpty()
        streams = {"stdin": theirs, "stderr": theirs, "stdout": subprocess.PIPE}
        self.process = subprocess.Popen(["setsid", "--ctty", *COMMAND, *arguments], cwd=folder, **streams)
        os.close(theirs)
        self._unread = b""

    def expect(self, text):
        while text.encode() not in self._unread:
            assert select.select([self._ours], [], [], 60)[0], self._unread
            self._unread += os.read(self._ours, 4096)
        self._unread = self._unread.partition(text.encode())[2]

    def type(self, line):
        os.write(self._ours, f"{line}\n".encode())

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.communicate()
        os.close(self._ours)


def test_a_person_at_the_terminal_approves_answers_and_steers(shop, model):
    program("setsid")
    gate = threading.Event()
    model.script(
        call("shell", command="touch real.txt # \x1b[2K", real_tree=True),
        call("ask", question="Which colour?", options=["Red", "Blue"]),
        held(say("Nearly."), gate),
        say("Done."),
    )
    with Terminal(shop, "run", "Paint it") as terminal:
        terminal.expect("touch real.txt # \\x1b[2K")
        terminal.type("sure")
        terminal.expect("Answer with one of")
        terminal.type("1")
        terminal.expect("2. Blue")
        terminal.type("2")
        model.wait_for_requests(3)
        terminal.type("And varnish it.")
        terminal.expect("goes with the next step")
        gate.set()
        terminal.expect("answered.")
        assert (terminal.process.wait(30), terminal.process.stdout.read()) == (0, b"Done.\n")
    assert (shop / "real.txt").exists()
    assert "answered: Blue" in model.requests[2].tail
    assert "And varnish it." in model.requests[3].tail


def test_with_nobody_there_an_approval_is_no_and_a_question_waits(shop, model):
    model.script(
        call("shell", command="touch f", real_tree=True), call("ask", question="Which?"), mend_cart()
    )
    waiting = lsp_agent(shop, "run", "Go", "--json")
    assert (waiting.code, waiting.json["state"], (shop / "f").exists()) == (1, "needs_input", False)
    assert "--resume" in waiting.err
    assert lsp_agent(shop, "run", "--resume", "last", "That one").code == 0


def test_apply_waits_for_the_tests_that_init_proposed_once_they_are_trusted(shop, model):
    program("bwrap")
    write(shop, {"Makefile": "test:\n\t@grep -q 'str(' shop/cart.py\n", "AGENTS.md": "Be brief."})
    assert lsp_agent(shop, "init", "--apply").code == 0
    model.script(mend_cart(), mend_cart(), say("The test is wrong."), mend_cart())
    assert lsp_agent(shop, "fix", "--json").json["tests"] == "not_run"
    assert 'tests.command = "make test"' in lsp_agent(shop, "trust").out

    failed = lsp_agent(shop, "fix", "--apply", "--json")
    assert (failed.code, failed.json["verdict"], failed.json["tests"]) == (1, "verified", "failed")
    assert contents(shop)["shop/cart.py"].decode() == SHOP["shop/cart.py"]

    write(shop, {"Makefile": "test:\n\t@! grep -q 'str(' shop/cart.py\n"})
    passed = lsp_agent(shop, "fix", "--apply")
    assert (passed.code, "Tests passed (make test)." in passed.err, "Written." in passed.err) == (
        0,
        True,
        True,
    )


def test_a_plan_is_approved_and_a_stopped_task_resumed(shop, model):
    model.script(say(PLAN), call("read", path="shop"), mend_cart("Mended.\nC1: ty agrees."))
    assert "+1. Mend it." in lsp_agent(shop, "run", "--plan", "Mend the count").out
    assert lsp_agent(shop, "run", "--resume", "last", "/approve", "--max-steps", "1").code == 1
    done = lsp_agent(shop, "run", "--resume", "last")
    assert (done.code, "- Typed: ty agrees." in done.err, "shop/cart.py" in done.out) == (0, True, True)
    assert (shop / ".lsp-agent/plans/count.md").read_text() == PLAN
    assert "Deleted 1 session." in lsp_agent(shop, "sessions", "--prune", "0").err


def test_ctrl_c_reports_the_draft_of_a_turn_that_was_typed_during_the_tests(
    shop, model, scrubbed_environment
):
    program("bwrap")
    settings = '[tests]\ncommand = "sleep 600"\n[permissions]\nallow = ["shell"]\n'
    write(scrubbed_environment, {"lsp-agent/config.toml": settings})
    gate = threading.Event()
    model.script(mend_cart(), held(say("Never said."), gate))
    with Terminal(shop, "run", "Mend it") as terminal:
        terminal.expect("check: verified")
        terminal.expect("sleep 600")
        terminal.type("And explain it.")
        model.wait_for_requests(2)
        terminal.type("\x03")
        assert b"+++ b/shop/cart.py" in terminal.process.stdout.read()
    gate.set()
