"""One case, given to the product as an editor gives it: a Fix command in, and events out."""

import asyncio
import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from benchmarks.differential import lay_out
from benchmarks.evaluation.cases import Case
from benchmarks.evaluation.judge import Texts
from benchmarks.evaluation.switches import Switches
from lsp_agent.app.app import App
from lsp_agent.core.commands import Cancel, Fix
from lsp_agent.core.entries import Record, Requested
from lsp_agent.core.events import Event, Finished, Logged, Started
from lsp_agent.core.messages import Fault, Json

# Changed settings could point the checker, and so `hover`, at an installed copy of the package.
_RULES = {"deny": ["edit(*.toml)", "edit(*.ini)", "edit(*.cfg)", "edit(*.json)", "edit(.venv/)"]}
_HOMES = ("HOME", "USERPROFILE", "XDG_CONFIG_HOME", "LSP_AGENT_HOME")


@dataclass(frozen=True)
class Attempt:
    finished: Finished
    changed: Texts
    seconds: float
    provider_failed: bool


class _Watcher:
    """Takes the app's events."""

    def __init__(self) -> None:
        self.session: str | None = None
        self.finished: Finished | None = None
        self.provider_failed = False

    def __call__(self, event: Event) -> None:
        match event:
            case Started():
                self.session = event.session
            case Finished():
                self.finished = event
            case Logged(record=Record(entry=Requested(attempt))):
                result = attempt.result
                self.provider_failed = isinstance(result, Fault) and result.kind in ("retryable", "rejected")


async def attempt(case: Case, settings: Json, switches: Switches) -> Attempt:
    """If it is cancelled while the model works, it still returns, so that what was spent is known."""
    with tempfile.TemporaryDirectory() as name, _at_home(Path(name).resolve() / "home"):
        root, watcher = Path(name).resolve() / case.judge.subject.name, _Watcher()
        lay_out(root, {**case.judge.files, case.fault.path: case.fault.text})
        # The tests are the hidden judge, so the agent must not get their results.
        flags = {**settings, "permissions": _RULES, "tests": {"enabled": False}}
        app = App(watcher, None, "terminal", flags, ablations=switches)
        try:
            began = time.monotonic()
            await _carry_out(app, Fix(root, (), case.errors), watcher)
            seconds = time.monotonic() - began
            assert watcher.finished
            changed = await _changed(app, watcher.finished)
            return Attempt(watcher.finished, changed, seconds, watcher.provider_failed)
        finally:
            await app.close()


async def _carry_out(app: App, fix: Fix, watcher: _Watcher) -> None:
    working = asyncio.create_task(app.handle(fix))
    try:
        await asyncio.shield(working)
    except asyncio.CancelledError:
        if watcher.session is None:
            working.cancel()
            raise
        await app.handle(Cancel(watcher.session))
        await working


async def _changed(app: App, finished: Finished) -> Texts:
    changed: dict[str, str | None] = {}
    for file in finished.review.files:
        is_gone = file.action == "delete"
        changed[file.path] = None if is_gone else (await app.preview(finished.session, file.path))[1]
        if file.moved_from:
            changed[file.moved_from] = None
    return changed


@contextmanager
def _at_home(home: Path) -> Iterator[None]:
    """Without the user's skills, instructions, hooks and servers. The judge must know their real home."""
    real = dict(os.environ)
    home.mkdir()
    for name in real:
        if name.startswith("LSP_AGENT_") or name == "PYTHONPATH":
            del os.environ[name]
    os.environ.update(dict.fromkeys(_HOMES, str(home)))
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(real)
