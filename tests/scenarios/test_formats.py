"""What each release stored opens in this version. tests/formats is never edited, only added to."""

import asyncio
import json

import pytest

from lsp_agent.config.home import Home, project_key
from lsp_agent.core.commands import Restore, Undo
from lsp_agent.core.errors import UserError
from lsp_agent.core.events import Finished
from tests.support.environment import REPOSITORY
from tests.support.files import contents, write
from tests.support.kept import ENTRY_NAMES, PROJECT, observed
from tests.support.model_server import say
from tests.support.scenario import Scenario

KEPT = sorted((REPOSITORY / "tests/formats").glob("*/observed.json"))
each_release = pytest.mark.parametrize("file", KEPT, ids=lambda file: file.parent.name)


@pytest.fixture
async def agent(root, model):
    """On an empty project, unlike the usual one."""
    scenario = Scenario(root, model, "anthropic")
    yield scenario
    await scenario.app.close()


@each_release
def test_sessions_settings_trust_approvals_notes_and_plans_read_as_they_did(root, file):
    now, then = observed(file.parent, root), json.loads(file.read_text())

    for name, session in then["sessions"].items():  # a title is worded from the log, and may say more
        assert now["sessions"][name].pop("title").startswith(session.pop("title"))
    assert now == then


def test_every_kind_of_entry_is_in_some_kept_session():
    sessions = (session for file in KEPT for session in json.loads(file.read_text())["sessions"].values())
    assert {kind for session in sessions for kind in session["entries"]} == {*ENTRY_NAMES.values()}


@each_release
async def test_each_kept_session_carries_on_and_its_review_comes_back(agent, root, model, file):
    sessions = (await asyncio.to_thread(observed, file.parent, root))["sessions"]
    await agent.app.handle(Restore(root))
    restored = {event.session: event for event in agent.events if isinstance(event, Finished)}
    model.answer_all(say("Carried on."))
    assert restored.keys() == {name for name, kept in sessions.items() if kept["draft"] and "." not in name}

    for name in (name for name in sessions if "." not in name):
        agent.settings["model"] = sessions[name]["model"]
        result = await agent.run("Carry on", session=name)
        reviewed = {path for f in result.review.files for path in (f.path, f.moved_from) if path}
        assert (result.summary, reviewed) == ("Carried on.", {*sessions[name]["draft"]})


async def test_pending_moves_are_accepted_and_an_accept_is_undone_as_release_0_1_0_did(agent, root):
    """A shim, a swap, a move over another file, and a move that was rewound."""
    kept = REPOSITORY / "tests/formats/0.1.0-moves"
    write(root, contents(kept / "project"))
    write(Home.locate().data / "sessions" / project_key(root), contents(kept / "home/sessions" / PROJECT))

    await agent.app.handle(Undo(root))
    assert (root / "private.txt").stat().st_mode & 0o777 == 0o600
    (root / "private.txt").unlink()
    await agent.app.handle(Restore(root))
    for result in [event for event in agent.events if isinstance(event, Finished)]:
        await agent.accept(result)

    accepted = json.loads((kept / "accepted.json").read_text())
    assert {path: data.decode() for path, data in contents(root).items()} == accepted
    for _ in range(3):  # each log now has entries of both formats
        await agent.app.handle(Undo(root))
    assert contents(root) == contents(kept / "project")


@pytest.mark.parametrize("line", [{"kind": "opened", "format": 3}, {"kind": "dreamt", "at": 0}])
async def test_a_log_from_a_newer_version_is_named_and_left_alone(agent, root, line):
    await asyncio.to_thread(observed, KEPT[-1].parent, root)
    log = next(Home.locate().data.glob("sessions/*/*.pending")).with_suffix(".jsonl")
    log.write_bytes(content := log.read_bytes() + json.dumps(line).encode() + b"\ntorn")

    await agent.app.handle(Restore(root))
    with pytest.raises(UserError, match="from a newer lsp-agent; upgrade"):
        await agent.run("Carry on", session=log.stem)

    assert ["newer lsp-agent" in notice for notice in agent.notices] == [True]
    assert log.read_bytes() == content
