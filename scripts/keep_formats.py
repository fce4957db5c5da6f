"""Keeps what this version stores, for every later one to open: python -m scripts.keep_formats NAME

It writes tests/formats/NAME. Run it once for each release that changes a format, and never edit the result.
"""

import argparse
import asyncio
import json
import os
import shutil
import sys
from contextlib import ExitStack
from pathlib import Path

from lsp_agent.cli import setup
from lsp_agent.cli.terminal import Terminal
from lsp_agent.config.home import project_key
from lsp_agent.core.questions import ALWAYS
from scripts.public_names import public_names
from tests.support.environment import KEPT_VARIABLES, REPOSITORY, TOOLS
from tests.support.files import write
from tests.support.journey import FILES, journey, model_side
from tests.support.kept import PROJECT, observed
from tests.support.model_server import ModelServer, call, say
from tests.support.scenario import Scenario, edit, use

_SCRATCH = Path("/tmp/example")  # the logs name it, and their reasoning is signed over that
_USERS_SETTINGS = """\
max_cost = 3.0
effort = "high"
edit_format = "edit"
context_tokens = 150000
save_on_accept = false

[providers.lab]
api = "openai-chat"
base_url = "http://localhost:8000/v1"
api_key_env = "LAB_KEY"

[models."lab:coder"]
window = 128000
price = { input = 1, output = 2, cache_read = 0.1 }

[sandbox]
use = "copy"

[mcp.notes]
enabled = false
command = "notes-server"
"""
_PROJECTS_SETTINGS = """\
max_steps = 30

[tests]
command = "true"

[permissions]
ask = ["shell(touch *)"]
deny = ["read(private/)"]

[checkers.shellcheck]
enabled = false
kind = "command"
command = ["shellcheck", "--format=gcc", "{files}"]
extensions = [".sh"]
"""
_HOOKS = '{"hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [{"type": "command", "command": "true"}]}]}}'
_PLAN = "# Count\n\n## Success criteria\n- It counts.\n\n## Steps\n- Edit.\n\n## Files\n- `shop/cart.py`\n"


async def use_everything(root: Path, home: Path, model: ModelServer) -> None:
    write(root, FILES | {".lsp-agent/config.toml": _PROJECTS_SETTINGS, ".lsp-agent/hooks.json": _HOOKS})
    write(home, {"config.toml": _USERS_SETTINGS})
    await setup.trust(argparse.Namespace(revoke=False), root, Terminal())
    model.answer_all(model_side)
    agent = Scenario(root, model, "anthropic")
    await journey(agent)

    agent.settings["model"], agent.answers = model.model("openai"), [ALWAYS, "Remember"]
    model.script(
        call("shell", command="touch seen"),
        use("remember", name="cents", summary="Prices are in cents.", files=["shop/item.py"]),
        use("remember", name="brief", summary="Answer briefly.", kind="preference"),
        say("Noted."),
        say(_PLAN),
    )
    session = (await agent.run("Take notes")).session
    await agent.accept(await agent.run("Count the items", intent="plan", session=session))

    agent.settings["model"] = model.model("openai-chat")
    write(root, {"odd é.txt": b"\xef\xbb\xbfone\r\ncaf\xe9\r\n"})
    model.script(call("read", path="odd é.txt"), edit("odd é.txt", "one", "μ😀", "Changed."))
    await agent.run("Change the odd file")
    write(root, {"gone.txt": b"\xef\xbb\xbfDeleted.\n", "old.txt": "Moved.\n"})
    model.script(call("edit", edits=[{"path": "gone.txt", "delete": True}], done="Deleted."))
    await agent.accept(await agent.run("Delete the marked file"))
    model.script(call("edit", edits=[{"path": "old.txt", "move_to": "new.txt"}], done="Renamed."))
    await agent.run("Rename the old file")
    await agent.app.close()


def keep(source: Path, target: Path, root: Path) -> None:
    for file in source.rglob("*"):
        path = file.relative_to(source).as_posix().replace(project_key(root), PROJECT)
        if file.is_file() and file.suffix != ".lock" and not path.startswith(("cache/", ".git/")):
            write(target, {path: file.read_bytes()})


def main(name: str) -> None:
    target = REPOSITORY / "tests/formats" / name
    shutil.rmtree(target, ignore_errors=True)
    for variable in os.environ.keys() - KEPT_VARIABLES:
        del os.environ[variable]
    _SCRATCH.mkdir()
    with ExitStack() as ending, ModelServer() as model:
        ending.callback(shutil.rmtree, _SCRATCH)
        root, home = _SCRATCH / "project", _SCRATCH / "home"
        os.environ.update(model.env, HOME=str(_SCRATCH), LSP_AGENT_HOME=str(home))
        os.environ["TIKTOKEN_CACHE_DIR"] = str(TOOLS / "tiktoken")
        asyncio.run(use_everything(root, home, model))
        assert not model.violations and not model.unused
        keep(home, target / "home", root)
        keep(root, target / "project", root)
        for folder in (home, root):
            shutil.rmtree(folder)
        (target / "observed.json").write_text(json.dumps(observed(target, root), indent=1) + "\n")
        (target / "names.txt").write_text("\n".join(public_names()) + "\n")


if __name__ == "__main__":
    main(sys.argv[1])
