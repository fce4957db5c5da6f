"""One session that writes every kind of log entry. Run as a program, it kills itself after one of them.

python -m tests.support.journey ROOT MODEL KIND
"""

import asyncio
import os
import signal
import sys
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

from lsp_agent.core.commands import Run
from lsp_agent.core.errors import UserError
from lsp_agent.core.events import Asked
from lsp_agent.core.questions import ONCE
from lsp_agent.store.log import Log
from tests.support.files import SHOP, git
from tests.support.model_server import call, say
from tests.support.pictures import png
from tests.support.scenario import Scenario, edit, mend_cart

FILES = SHOP | {"shop/unused.py": "import os\n", "shop/rate.py": "RATE: int = 'high'\n"}
FILES[".lsp-agent/workflows/check.yaml"] = "steps: [{id: tests, test: true}]"
FILES["shot.png"] = png()
RESUME = "Carry on after the crash."


def model_side(request):
    tail = RESUME if RESUME in request.text else request.tail
    steps = {
        RESUME: say("Resumed."),
        "<handover_request>": say("Notes."),
        "You are a sub-agent": say("Found nothing."),
        "Count once": call("shell", command="echo once >> counter.txt", real_tree=True),
        "Then explore": call("delegate", task="Look around"),
        "Found nothing": say("Counted."),
        "shop/rate.py:1": edit("shop/rate.py", "'high'", "5", "Mended."),
    }
    return next((step for words, step in steps.items() if words in tail), mend_cart())


async def journey(agent):
    agent.settings["tests"], agent.answers = {"command": "true"}, None
    session = (await agent.fix()).session
    working = asyncio.create_task(agent.run("Count once, as in @shot.png", session=session))
    asked = await agent.until(lambda event: isinstance(event, Asked))
    for message in ("/rename Counting", "/only-edit shop/", "Then explore"):
        await agent.app.handle(Run(agent.root, message, session=session))
    await agent.answer(asked, ONCE)
    await working
    if "TIKTOKEN_CACHE_DIR" in os.environ:  # so that the next request logs its counts
        await agent.app._models.tokenizer.ready.wait()
    result, cart = await agent.run("/compact", session=session), agent.root / "shop/cart.py"
    cart.chmod(0o444)
    with suppress(UserError):  # it is rolled back
        await agent.accept(result)
    cart.chmod(0o644)
    git(agent.root, "init")
    git(agent.root, "config", "user.name", "Test")
    git(agent.root, "config", "user.email", "test@example.com")
    git(agent.root, "add", ".")
    git(agent.root, "commit", "-m", "Start")
    await agent.accept(result)
    for message in ("/commit-edit Mend the cart", "/undo", "/rewind 4", "/check"):
        await agent.run(message, session=session)


def die_after(kind):
    append = Log.append

    def append_and_die(log, record):
        append(log, record)
        if type(record.entry).__name__ == kind and "." not in log.file.stem:
            log._writer.shutdown()  # holds the event loop, so that the session gets no further
            with log.file.open("ab") as stream:
                stream.write(b'{"kind":"tool_ran","at":17')
            os.kill(os.getpid(), signal.SIGKILL)

    Log.append = append_and_die


async def main(root, model, kind):
    die_after(kind)
    agent = Scenario(Path(root), SimpleNamespace(model=lambda _: model), None)
    await journey(agent)
    await agent.app.close()


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
