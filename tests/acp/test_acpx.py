"""The real process under acpx, a client that shares no code with ours."""

import json
import os
import pty
import shlex
import signal
import subprocess
import threading
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

import pytest

from lsp_agent.app.history import History
from tests.acp.client import SECONDS, Received, diffs
from tests.support.cli import COMMAND
from tests.support.environment import download
from tests.support.files import BROKEN, CART, MENDED, contents
from tests.support.model_server import call, held, say
from tests.support.scenario import edit, mend_cart

pytestmark = pytest.mark.slow


class Acpx:
    def __init__(self, folder):
        self._folder = folder
        node, script = download("code-server/bin/node"), download("acpx/node_modules/.bin/acpx")
        self._command = [node, script, "--agent", shlex.join([*COMMAND, "acp"]), "--format", "json"]
        self._started = []

    def start(self, *arguments, **streams):
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, **streams}
        process = subprocess.Popen([*self._command, *arguments], cwd=self._folder, text=True, **streams)
        self._started.append(process)
        return process

    def run(self, *arguments):
        return self.finish(self.start(*arguments))

    def finish(self, process):
        printed, _ = process.communicate(timeout=SECONDS)
        return Received(map(json.loads, printed.splitlines()))

    def stop(self):
        for process in self._started:
            if process.poll() is None:
                process.terminate()
                process.communicate(timeout=SECONDS)


@pytest.fixture
def acpx(shop, model):
    client = Acpx(shop)
    yield client
    client.stop()


def stop_reasons(received):
    return [
        each["result"]["stopReason"] for each in received.messages if "stopReason" in each.get("result", {})
    ]


def test_a_fix_is_private_until_it_is_accepted(acpx, shop, model):
    model.script(mend_cart())

    received = acpx.run("--approve-all", "exec", "/fix")

    assert (shop / "shop/cart.py").read_text() == CART.replace(BROKEN, MENDED)
    (review,), (asked,) = received.reviews, received.permissions
    assert asked["toolCall"]["title"] == "Review (verified, tests not run): shop/cart.py"
    assert (asked["toolCall"]["toolCallId"], review["status"]) == (review["toolCallId"], "completed")
    texts = {"oldText": CART, "newText": CART.replace(BROKEN, MENDED)}
    assert diffs(review) == [{"type": "diff", "path": str(shop / "shop/cart.py"), **texts}]
    with_the_edit = [json.dumps(each) for each in received.messages if MENDED in json.dumps(each)]
    assert [review["toolCallId"] in each for each in with_the_edit] == [True, True]
    assert not received.params("fs/write_text_file")
    assert stop_reasons(received) == ["end_turn"]


def test_a_fix_is_rejected(acpx, shop, model):
    before = contents(shop)
    model.script(mend_cart())

    received = acpx.run("exec", "/fix shop/cart.py:12")

    assert contents(shop) == before
    assert "You rejected the change at shop/cart.py:12." in received.text()
    assert received.reviews[0]["status"] == "failed"


def test_approving_everything_does_not_write_a_suppressed_draft(acpx, shop, model):
    before = contents(shop)
    model.script(edit("shop/cart.py", BROKEN, f"{BROKEN}  # type: ignore", "Silenced."))
    model.answer_all(say("That is all that I can do."))

    received = acpx.run("--approve-all", "exec", "/fix")

    assert "suppressed" in received.permissions[0]["toolCall"]["title"]
    assert "/accept anyway" in received.text()
    assert contents(shop) == before


def test_a_command_is_approved(acpx, shop, model):
    model.script(call("shell", command="echo hi > made.txt", real_tree=True), say("Made."))

    received = acpx.run("--approve-all", "exec", "Make the file")

    assert "echo hi > made.txt" in received.permissions[0]["toolCall"]["title"]
    assert (shop / "made.txt").read_text() == "hi\n"


def test_a_turn_is_cancelled(acpx, shop, model):
    model.script(held(say("This never ends."), threading.Event()))
    process = acpx.start("exec", "Think")
    model.wait_for_requests(1, SECONDS)

    process.send_signal(signal.SIGINT)

    assert stop_reasons(acpx.finish(process)) == ["cancelled"]
    assert History(shop).session("last").state == "cancelled"


def test_a_session_is_loaded_again(acpx, model):
    model.script(say("It is teal."), say("As I said."))
    first = acpx.run("exec", "Pick a colour")
    session = first.params("session/update")[0]["sessionId"]

    acpx.run("sessions", "new", "--resume-session", session)
    try:
        again = acpx.run("prompt", "Which was it?")
    finally:
        acpx.run("sessions", "close")  # which ends the process that acpx keeps for the session
        with suppress(OSError):  # its socket's folder, which is named after the home
            Path("/tmp", f"acpx-{sha256(os.environ['HOME'].encode()).hexdigest()[:10]}").rmdir()

    assert [each["sessionId"] for each in again.params("session/load")] == [session]
    assert again.text().endswith("As I said.")
    assert model.requests[1].extends(model.requests[0])


def test_a_file_that_changes_during_the_review_keeps_the_change(acpx, shop, model):
    model.script(mend_cart())
    ours, theirs = pty.openpty()  # acpx asks only at a terminal
    process = acpx.start("--timeout", str(SECONDS), "exec", "/fix", stdin=theirs, stderr=theirs)
    os.close(theirs)
    with os.fdopen(ours, "r+b", buffering=0) as terminal:
        shown = b""
        while b"y/N" not in shown:
            shown += terminal.read(1)
        (shop / "shop/cart.py").write_text(f"# Mine.\n{CART}")
        terminal.write(b"y\n")
        acpx.finish(process)

    assert b"Review (verified" in shown
    assert (shop / "shop/cart.py").read_text() == f"# Mine.\n{CART.replace(BROKEN, MENDED)}"
