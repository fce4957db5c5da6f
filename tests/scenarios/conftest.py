import asyncio
import logging
import os

import pytest
from blockbuster import blockbuster_ctx

from tests.support.environment import program
from tests.support.files import SHOP, write
from tests.support.scenario import Scenario


@pytest.fixture
def api():
    """Parametrise a test on `api` to run it against the others too."""
    return "openai-chat"


@pytest.fixture
def bubblewrap():
    program("bwrap")


@pytest.fixture
async def agent(root, model, api, caplog):
    """The app on the shop project. After each test it checks, unasked, what must always hold."""
    write(root, SHOP)
    tasks_before = asyncio.all_tasks()
    scenario = Scenario(root, model, api)
    with blockbuster_ctx("lsp_agent") as guard:
        # Taking an uncontended lock, as a queue or a future does, is not waiting.
        guard.functions["threading.Lock.acquire"].deactivate()
        guard.functions["threading.Lock.acquire_lock"].deactivate()
        yield scenario
        await scenario.app.close()
    scenario.check_invariants()
    ours = [task for task in asyncio.all_tasks() - tasks_before if task is not asyncio.current_task()]
    assert not ours, "a task outlived the app"
    assert not [record for record in caplog.get_records("call") if record.levelno >= logging.ERROR]
    if hasattr(os, "WNOHANG"):
        with pytest.raises(ChildProcessError):
            os.waitpid(-1, os.WNOHANG)
