"""What each release stored opens in this version. tests/formats is never edited, only added to."""

import asyncio
import json

import pytest

from lsp_agent.config.home import Home
from lsp_agent.core.commands import Restore
from lsp_agent.core.errors import UserError
from lsp_agent.core.events import Finished
from tests.support.environment import REPOSITORY
from tests.support.kept import ENTRY_NAMES, observed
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
    assert observed(file.parent, root) == json.loads(file.read_text())


def test_every_kind_of_entry_is_in_some_kept_session():
    sessions = (session for file in KEPT for session in json.loads(file.read_text())["sessions"].values())
    assert {kind for session in sessions for kind in session["entries"]} == set(ENTRY_NAMES.values())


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


@pytest.mark.parametrize("line", [{"kind": "opened", "format": 2}, {"kind": "dreamt", "at": 0}])
async def test_a_log_from_a_newer_version_is_named_and_left_alone(agent, root, line):
    await asyncio.to_thread(observed, KEPT[-1].parent, root)
    log = next(Home.locate().data.glob("sessions/*/*.pending")).with_suffix(".jsonl")
    log.write_bytes(content := log.read_bytes() + json.dumps(line).encode() + b"\ntorn")

    await agent.app.handle(Restore(root))
    with pytest.raises(UserError, match="from a newer lsp-agent; upgrade"):
        await agent.run("Carry on", session=log.stem)

    assert ["newer lsp-agent" in notice for notice in agent.notices] == [True]
    assert log.read_bytes() == content
