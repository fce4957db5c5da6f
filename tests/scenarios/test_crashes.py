import asyncio
import shlex
import signal
import subprocess
import sys
import time
from typing import get_args

import pytest

from lsp_agent.app.history import History, prune
from lsp_agent.config.home import Home
from lsp_agent.core.commands import CONTINUE, Restore
from lsp_agent.core.entries import Entry, Requested, Steered, TurnStarted
from lsp_agent.core.questions import ONCE
from lsp_agent.store.log import Log
from lsp_agent.transcript import Transcript
from tests.support.environment import REPOSITORY, download, program
from tests.support.files import contents, write
from tests.support.journey import FILES, RESUME, model_side
from tests.support.model_server import call, say
from tests.support.scenario import mend_cart


def folded(records):
    transcript = Transcript()
    for record in records:
        transcript.add(record.entry)
    return transcript


@pytest.mark.slow
@pytest.mark.parametrize("kind", [kind.__name__ for kind in get_args(Entry)])
async def test_a_kill_after_any_entry_loses_nothing_and_repeats_nothing(
    agent, root, model, kind, monkeypatch
):
    program("bwrap")
    if kind == "Counted":
        monkeypatch.setenv("TIKTOKEN_CACHE_DIR", str(download("tiktoken")))
    write(root, FILES)
    model.answer_all(model_side)
    command = [sys.executable, "-m", "tests.support.journey", root, agent.settings["model"], kind]
    killed = await asyncio.to_thread(
        subprocess.run, command, cwd=REPOSITORY, capture_output=True, timeout=300
    )
    assert killed.returncode == -signal.SIGKILL, killed.stderr.decode()
    logged, files = await asyncio.to_thread(History(root).records, "last"), contents(root)
    before = folded(logged)

    if before.state.current_task:
        await agent.app.handle(Restore(root))
    if kind == "Stepped":
        await agent.run(CONTINUE, session="last")
    result = await agent.run(RESUME, session="last")

    records = await asyncio.to_thread(History(root).records, "last")
    after = folded(records)
    assert (result.summary, records[: len(logged)]) == ("Resumed.", logged)
    assert (after.draft, after.state.messages[: len(before.state.messages)]) == (
        before.draft,
        before.state.messages,
    )
    assert contents(root) == {path: data for path, data in files.items() if ".lsp-agent-" not in path}
    assert files.get("counter.txt", b"once\n") == b"once\n"
    said = [r.entry.text for r in logged if isinstance(r.entry, Steered)]
    said += (
        r.entry.task.objective
        for r in logged
        if isinstance(r.entry, TurnStarted) and not (r.entry.task.is_fix or r.entry.task.workflow)
    )
    is_rewound = kind in ("Rewound", "Stepped")
    assert all((words in model.requests[-1].text) != is_rewound for words in said)
    if before.open_calls and before.open_calls[0].name in ("shell", "delegate"):
        assert "outcome_unknown" in model.requests[-1].results[-1]


async def test_a_command_starts_only_when_a_slow_disk_has_its_call(agent, root, model, monkeypatch):
    write_now = Log._write

    def write_late(log, record):
        time.sleep(0.5 * isinstance(record.entry, Requested))
        write_now(log, record)

    monkeypatch.setattr(Log, "_write", write_late)
    sessions = shlex.quote(str(Home.locate().data / "sessions"))
    model.script(
        call("shell", command=f"cat {sessions}/*/*.jsonl > logged.txt", real_tree=True), say("Done.")
    )
    agent.answers = [ONCE]
    await agent.run("Go")
    assert "> logged.txt" in (root / "logged.txt").read_text()


async def test_pruning_takes_old_sessions_with_their_sub_agents_and_leaves_pending_reviews(
    agent, root, model
):
    model.script(call("delegate", task="Look"), say("Found."), say("Answered."), mend_cart())
    await agent.run("Ask")
    pending = await agent.fix()
    await agent.restart()
    assert await asyncio.to_thread(prune, root, 1) == "Deleted 0 sessions."
    await agent.run("/prune 0")
    assert agent.notices == ["Deleted 1 session."]
    (folder,) = (Home.locate().data / "sessions").iterdir()
    assert {file.name.partition(".")[0] for file in folder.iterdir()} == {pending.session}
