"""What release 0.1.0 stored under a member's folder holds, although the root is now the repository."""

import asyncio
import json

import pytest

from lsp_agent.app.history import History
from lsp_agent.app.trust import grant, load_settings, revoke
from lsp_agent.config import grants
from lsp_agent.config.home import Home, project_key
from lsp_agent.core.commands import Restore, Undo
from lsp_agent.core.events import Finished
from lsp_agent.workspace.tree import Tree
from tests.support.environment import REPOSITORY, program
from tests.support.files import MENDED, SHOP, contents, git, write
from tests.support.model_server import call, say
from tests.support.scenario import Scenario

KEPT = REPOSITORY / "tests/formats/0.1.0-workspace"
KEPT_ROOT = b"/tmp/example/project"
MYPY = {"backend/pyproject.toml": "[tool.mypy]\n", "backend/.venv/pyvenv.cfg": ""}
PRETTIER = {"frontend/package.json": "{}", "frontend/.prettierrc": "{}"}
HOOK = "in backend/: the hook UserPromptSubmit: cat motto.txt"


def lay_out(root, *names):
    """The project, and the records that are stored under these names, as if they had been written here."""
    write(root, contents(KEPT / "project"))
    git(root, "init")
    for name in names:
        key = project_key(root if name == "PROJECT" else root / name.lower())
        for path, data in contents(KEPT / "home").items():
            if name in path:
                moved = data.replace(KEPT_ROOT, json.dumps(str(root))[1:-1].encode(), 1)
                write(Home.locate().data, {path.replace(name, key): moved})


def install(root, *programs):
    """Trust only lists them."""
    for path in programs:
        write(root, {path: "#!/bin/sh\n"})
        (root / path).chmod(0o755)


def load(root, *members):
    return load_settings(Home.locate(), Tree(root), {}, {}, [root / member for member in members])


@pytest.fixture
async def agent(root, model):
    await asyncio.to_thread(lay_out, root, "BACKEND")
    scenario = Scenario(root, model, "openai-chat")
    yield scenario
    await scenario.app.close()


async def test_a_members_sessions_are_listed_restored_resumed_and_undone(agent, root, model):
    titles = {session.title: session.id for session in History(root).sessions()}
    await agent.app.handle(Restore(root))
    pending = agent.latest(Finished)
    model.script(say("Carried on."))

    resumed = await agent.run("Carry on", session=titles["Release it"])
    await agent.app.handle(Undo(root))
    await agent.accept(pending)

    assert (len(titles), resumed.summary, pending.verdict) == (3, "Carried on.", "verified")
    assert (root / "backend/shop/item.py").read_text() == SHOP["shop/item.py"]
    assert MENDED in (root / "backend/shop/cart.py").read_text()
    assert not (root / "shop").exists()


async def test_a_members_hook_and_approvals_hold_for_what_they_allowed(agent, root, model):
    program("bwrap")
    write(root, {"release.sh": "echo another script\n"})
    agent.starts = [root / "backend"]
    agent.settings["permissions"] = {"ask": ["shell(echo *)", "shell(sh *)"]}
    commands = ("echo hello", "cd backend && sh release.sh", "sh release.sh")
    model.script(*(call("shell", command=command) for command in commands), say("Done."))

    await agent.run("Release it")

    assert "Count in cents." in model.requests[0].text
    assert [question.detail for question in agent.questions] == ["sh release.sh"]


def test_members_records_allow_their_programs_and_no_others(root):
    lay_out(root, "BACKEND", "FRONTEND")
    write(root, MYPY | PRETTIER)
    install(root, "backend/.venv/bin/mypy", "frontend/node_modules/.bin/prettier")
    assert (load(root, "backend").trusted, load(root, "backend").warning) == (True, None)

    write(root, {"web/package.json": "{}", "web/.prettierrc": "{}"})
    install(root, "web/node_modules/.bin/prettier")

    assert not load(root, "backend").trusted
    assert HOOK in load(root, "backend").programs


def test_a_members_record_allows_nothing_in_the_root(root):
    lay_out(root, "BACKEND")
    write(root, {".claude/settings.json": (root / "backend/.claude/settings.json").read_bytes()})
    write(root, {".lsp-agent/config.toml": '[tests]\ncommand = "true"\n'})

    loaded = load(root, "backend")

    assert (loaded.programs, loaded.settings.tests.command, loaded.trusted) == ([HOOK], None, False)


def test_the_roots_record_keeps_its_settings_beside_a_program_that_it_did_not_name(root):
    lay_out(root, "PROJECT")
    write(root, {".lsp-agent/config.toml": '[tests]\ncommand = "true"\n', ".venv/pyvenv.cfg": ""})
    write(root, {"mypy.ini": "[mypy]\n", ".prettierrc": "{}"} | PRETTIER)
    install(root, ".venv/bin/mypy", "node_modules/.bin/prettier")
    assert (load(root).trusted, load(root).warning) == (True, None)

    install(root, ".venv/bin/ruff")

    assert (load(root).trusted, load(root).settings.tests.command) == (False, "true")
    assert load(root).untrusted == {"programs": [".venv/bin/ruff"]}


def test_trust_from_one_member_keeps_anothers_and_revoking_forgets_all(root):
    lay_out(root, "BACKEND")
    home, hooks = Home.locate(), (root / "backend/.claude/settings.json").read_bytes()
    members = ("one", "two")
    for member in members:
        write(root / member, {".claude/settings.json": hooks})
        assert load(root, member).warning
        grant(home, root, load(root, member).needs_trust)
    assert not load(root, "backend", *members).warning

    revoke(home, Tree(root))

    assert not load(root, "backend", *members).programs
    assert not grants.remembered(home, root, [root / "backend"])


async def test_the_packages_command_lists_the_model(agent, root, model):
    write(root, {"api/pyproject.toml": "[tool.mypy]\nfiles = ['app']\n", "api/app/main.py": ""})

    listed = (await agent.run("/packages")).summary

    assert "- `api`\n  - language: `python`" in listed
    assert "  - checkers: `mypy, ruff`" in listed
    assert model.requests == []
