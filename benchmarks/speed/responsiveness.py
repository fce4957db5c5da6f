"""How soon the server answers: at its start, while it is busy, and late in a long task."""

import json
import os
import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from statistics import median, quantiles

from benchmarks.speed.instant_model import InstantModel, Step
from benchmarks.speed.rows import Row
from benchmarks.speed.served import Served, edit
from tests.support.cli import COMMAND
from tests.support.editor import span
from tests.support.files import SHOP, write
from tests.support.plugin import finish

_BARE_SERVER = "from pygls.lsp.server import LanguageServer; LanguageServer('bare', '1').start_io()"
_ERROR = {"range": span(11, 15, end=61), "severity": 1, "message": "Wrong type"}
_STEPS = 210


def start(scratch: Path, runs: int) -> Iterator[Row]:
    commands = ([*COMMAND, "serve"], [sys.executable, "-c", _BARE_SERVER])
    times = [[_until_initialized(command, scratch) for command in commands] for _ in range(3 * runs)]
    ours, bare = map(median, zip(*times, strict=True))
    yield Row("Start to the `initialize` reply", ours, "a bare pygls server", bare, 1.3)


def _until_initialized(command: Sequence[str], root: Path) -> float:
    greeting = {"processId": None, "rootUri": root.as_uri(), "capabilities": {}}
    body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": greeting}).encode()
    began = time.monotonic()
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as server:
        server.stdin.write(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))
        assert server.stdout.readline().startswith(b"Content-Length")
        seconds = time.monotonic() - began
        server.kill()
    return seconds


def code_actions(scratch: Path, django: Path, model: InstantModel) -> Iterator[Row]:
    """Django is added as a second folder, with no cache, while an answer streams at 200 pieces a second."""
    write(root := scratch / "actions", SHOP)
    shutil.rmtree(Path(os.environ["HOME"], ".cache"), ignore_errors=True)
    is_indexed = threading.Event()

    def parts() -> Iterator[str]:
        while not is_indexed.wait(0.005):
            yield "word "

    def reply_seconds() -> float:
        time.sleep(0.005)
        began = time.monotonic()
        assert editor.actions("shop/cart.py", _ERROR["range"], [_ERROR])
        seconds = time.monotonic() - began
        if any(
            m.get("method") == "$/progress" and m["params"]["value"]["kind"] == "end" for m in editor.received
        ):
            is_indexed.set()
        editor.forget()
        return seconds

    with Served(root) as editor:
        editor.open("shop/cart.py")
        model.script += ["Loaded.", parts()]
        finish(editor, text="Load the SDK")
        idle = [reply_seconds() for _ in range(600)]
        editor.request("lspAgent/send", {"text": "Talk"})
        editor.expect("lspAgent/panel", "word word")
        added = {"added": [{"uri": django.as_uri(), "name": "django"}], "removed": []}
        editor.notify("workspace/didChangeWorkspaceFolders", {"event": added})
        busy = []
        while not is_indexed.is_set():
            busy.append(reply_seconds())
    ours, at_rest = (quantiles(times, n=100)[-1] for times in (busy, idle))
    yield Row("Code action while indexing and streaming, 99th percentile", ours, "idle", at_rest, 8)


def steps(scratch: Path, model: InstantModel) -> Iterator[Row]:
    """From one request to the next, so the SDK's encoding is counted as ours. Each is a mean of ten."""
    functions = "".join(f"def f{number}() -> int:\n    return {number}\n\n\n" for number in range(_STEPS))
    write(root := scratch / "steps", SHOP | {"shop/many.py": functions})

    def step(number: int) -> Step:
        if number % 2:
            return edit(None, ("shop/many.py", f"return {number}\n", f"return {number} + 1\n"))
        return "read", {"path": "shop/many.py", "start": 4 * number + 1, "end": 4 * number + 24}

    model.requests.clear()
    model.script += [*map(step, range(_STEPS)), "Done."]
    with Served(root, max_steps=_STEPS + 1) as editor:
        assert finish(editor, text="Add one to the odd ones")["show"] == "review"
    gaps = [later.arrived - earlier.arrived for earlier, later in pairwise(model.requests)]
    yield Row("Time for a step at step 200", sum(gaps[195:205]) / 10, "step 10", sum(gaps[5:15]) / 10, 2)
