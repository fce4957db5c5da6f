"""What compaction and sub-agents save, how soon a stop works, with a scripted model on a repository.

python -m benchmarks.long_task CHECKOUT PACKAGE_FOLDER
"""

import asyncio
import os
import shutil
import statistics
import sys
import tempfile
import threading
import time
from collections import Counter
from pathlib import Path

from lsp_agent.core.commands import Cancel
from lsp_agent.core.entries import Compacted, Requested, ToolRan
from lsp_agent.core.events import Finished, Logged, Started
from tests.support.environment import KEPT_VARIABLES
from tests.support.long_task import ANSWER, OBJECTIVE, PLANTED, long_task
from tests.support.model_server import APIS, ModelServer, call, held, say
from tests.support.scenario import Scenario

CHECKOUT, FOLDER = sys.argv[1:]


async def long_run(agent: Scenario, window: int) -> None:
    agent.model.answer_all(task := long_task(agent.root, FOLDER))
    agent.settings |= {"context_tokens": window, "models": {agent.settings["model"]: {"window": window}}}
    agent.answers = [ANSWER]
    result = await agent.run(OBJECTIVE)
    drafted = {
        file.path: (await agent.app.preview(result.session, file.path))[1] for file in result.review.files
    }
    kept = sum(part in agent.model.requests[-1].text for part in PLANTED)
    largest = max(charge.usage.whole_input for charge in result.bill.charges)
    layers = dict(Counter(entry.layer for entry in agent.entries(Compacted)))
    print(f"{agent.settings['model']}, window {window:,}: {result.bill}; largest {largest:,}; {layers}")
    print(f"  {result.verdict}, right draft: {drafted == task.expected}, kept {kept} of {len(PLANTED)}")


async def exploration(agent: Scenario) -> None:
    files = sorted((agent.root / FOLDER).glob("[!_]*.py"))[:12]
    reads = [call("read", path=f"{FOLDER}/{file.name}", start=1, end=300) for file in files]
    findings = say("A finding, with its evidence at a path and line. " * 30)
    agent.model.script(*reads, findings, call("delegate", task="Explore"), *reads, findings, say("So it is."))
    alone, helped = [(await agent.run("How does it work?")).bill.charges[-1] for _ in range(2)]
    print(
        f"Parent's tokens: {alone.usage.whole_input:,} alone, {helped.usage.whole_input:,} with an explorer"
    )


async def stops(agent: Scenario) -> None:
    def is_cut_short(event: object) -> bool:
        return isinstance(event, Logged) and isinstance(event.record.entry, Requested | ToolRan)

    for name, step in (
        ("stream", held(say("Never."), threading.Event())),
        ("command", call("shell", command="sleep 60")),
    ):
        ended, reported = [], []
        for _ in range(10):
            agent.model.script(step)
            working = asyncio.create_task(agent.run("Go"))
            await asyncio.to_thread(agent.model.wait_for_requests, len(agent.model.requests) + 1)
            await asyncio.sleep(1.5)
            began = time.perf_counter()
            await agent.app.handle(Cancel(agent.latest(Started).session))
            await agent.until(is_cut_short)
            ended.append(time.perf_counter() - began)
            assert isinstance(await working, Finished)
            reported.append(time.perf_counter() - began)
        figures = (
            f"median {statistics.median(t) * 1000:.0f} ms, worst {max(t) * 1000:.0f} ms"
            for t in (ended, reported)
        )
        print("Stop during a {}: ended in {}; reported in {}".format(name, *figures))


async def main() -> None:
    runs = [(api, lambda agent: long_run(agent, 32_000)) for api in APIS]
    runs += [("openai-chat", job) for job in (lambda agent: long_run(agent, 10**7), exploration, stops)]
    for name in os.environ.keys() - KEPT_VARIABLES:
        del os.environ[name]
    with tempfile.TemporaryDirectory() as scratch:
        root = shutil.copytree(CHECKOUT, Path(scratch, "project").resolve(), symlinks=True)
        for api, job in runs:
            with ModelServer() as model:
                os.environ.update(
                    model.env, HOME=f"{scratch}/home", LSP_AGENT_HOME=f"{scratch}/home/lsp-agent"
                )
                agent = Scenario(root, model, api)
                agent.settings |= {"max_steps": 300, "max_cost": 1000}
                await job(agent)
                await agent.app.close()
                assert not model.violations


if __name__ == "__main__":
    asyncio.run(main())
