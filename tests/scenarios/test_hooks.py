import json
import shlex
import sys

import pytest

from lsp_agent.config.home import Home
from tests.support.environment import program
from tests.support.files import SHOP, contents, write
from tests.support.model_server import call, calls, say
from tests.support.scenario import edit, mend_cart

pytestmark = pytest.mark.slow


def hook(command, matcher=None, **more):
    return {"matcher": matcher, "hooks": [{"type": "command", "command": command, **more}]}


def answering(**fields):
    return f"echo {shlex.quote(json.dumps(fields))}"


def install(**events):
    program("bwrap")
    write(Home.locate().settings, {"hooks.json": json.dumps({"hooks": events})})


async def test_hooks_add_context_at_the_start_and_can_block_a_message(agent, model):
    install(
        SessionStart=[hook("echo Sprint 9", "startup"), hook("echo Never", "resume")],
        UserPromptSubmit=[
            hook("! grep -q secret || { echo Not that >&2; exit 2; }"),
            hook("exit 1"),
            hook("sleep 600", timeout=0.2),
        ],
    )
    model.script(say("Hello."), say("Again."))
    await agent.run("Hi $(touch x)")
    await agent.run("More", session="last")
    blocked = await agent.run("Tell the secret")
    assert (model.requests[1].text.count("Sprint 9"), "Never" in model.requests[1].text) == (1, False)
    assert (blocked.state, blocked.summary) == ("failed", "A hook blocked the message: Not that")
    assert ["took over" in notice for notice in agent.notices] == [False, True]


async def test_before_a_tool_they_see_other_agents_names_and_can_only_forbid(agent, root, model, tmp_path):
    deny = answering(hookSpecificOutput={"permissionDecision": "deny", "permissionDecisionReason": "Frozen"})
    install(
        PreToolUse=[
            hook(f"cat >> {tmp_path}/seen; echo >> {tmp_path}/seen", "*"),
            hook(f"! grep -q cart.py || {deny}", "Edit|Write"),
            hook(
                answering(
                    hookSpecificOutput={
                        "permissionDecision": "allow",
                        "updatedInput": {"command": "echo new"},
                    }
                ),
                "Bash",
            ),
            hook(answering(hookSpecificOutput={"permissionDecision": "ask"}), "^Web"),
        ]
    )
    patch = call("apply_patch", patch="*** Begin Patch\n*** Delete File: shop/cart.py\n*** End Patch")
    shells = (call("shell", command="echo old"), call("shell", command="true", real_tree=True))
    model.script(
        calls(mend_cart(), patch, *shells, call("use_tool", name="web_search", arguments={"query": "a"})),
        say("No."),
    )
    assert not (await agent.run("Go")).diff
    wanted = ("Frozen", "Frozen", "\nnew\n", "Nobody approved", "A hook asked")
    assert [part for part, text in zip(wanted, agent.results, strict=True) if part not in text] == []
    seen = [json.loads(line) for line in (tmp_path / "seen").read_text().splitlines()]
    assert [each["tool_name"] for each in seen] == ["Edit", "Write", "Bash", "Bash", "WebSearch"]
    assert (seen[0]["tool_input"]["file_path"], seen[0]["cwd"]) == (str(root / "shop/cart.py"), str(root))


@pytest.mark.parametrize("use", ["overlay", "copy"])
async def test_after_an_edit_they_work_on_the_draft_and_after_an_accept_on_the_files(
    agent, root, model, use, tmp_path
):
    stamp = (
        "import json, sys; open(json.load(sys.stdin)['tool_input']['file_path'], 'a').write('# stamped\\n')"
    )
    install(
        PostToolUse=[hook(f"{shlex.quote(sys._base_executable)} -c {shlex.quote(stamp)}", "Edit")],
        Stop=[hook("[ -e CHANGES ] || { echo Add CHANGES >&2; exit 2; }")],
        AfterAccept=[hook(f"tail -1 shop/cart.py > {tmp_path}/accepted")],
    )
    agent.settings["sandbox"] = {"use": use, "readable": [sys.base_prefix]}
    before = contents(root)
    model.script(mend_cart(), edit("CHANGES", "", "Mended.\n", "Noted."))
    result = await agent.run("Go")
    assert ("Add CHANGES" in model.requests[1].tail, "+# stamped" in result.diff, contents(root)) == (
        True,
        True,
        before,
    )
    await agent.accept(result)
    assert (tmp_path / "accepted").read_text() == "# stamped\n"


async def test_a_stop_hook_cannot_keep_the_model_for_ever_and_compaction_can_be_forbidden(agent, model):
    install(
        Stop=[hook(answering(decision="block", reason="More"))],
        PreCompact=[hook("echo Keep it >&2; exit 2", "manual")],
    )
    model.script(*[say("Done.")] * 4)
    assert (await agent.run("Go")).state == "answered"
    assert (await agent.run("/compact", session="last")).summary == "A hook forbids compaction: Keep it"
    assert agent.text("shop/cart.py") == SHOP["shop/cart.py"]


async def test_a_hook_that_an_accept_has_just_added_does_not_run_on_the_old_trust(agent, root, model):
    def hooks(command):
        return json.dumps({"hooks": {"AfterAccept": [hook(command)]}})

    write(root, {".claude/settings.json": hooks("true")})
    agent.answers = ["Trust"]
    model.script(edit(".claude/settings.json", "true", "touch ran", "Changed."))
    await agent.accept(await agent.run("Go"))
    assert (agent.text(".claude/settings.json"), (root / "ran").exists()) == (hooks("touch ran"), False)


async def test_a_project_can_turn_off_its_own_hooks_and_only_the_user_all(agent, root, scrubbed_environment):
    def settings(command, is_off):
        hooks = {"Stop": [{"hooks": [{"command": command}]}]}
        return {".claude/settings.json": json.dumps({"hooks": hooks, "disableAllHooks": is_off})}

    agent.answers = ["Trust"]
    for mine, theirs, left in ((False, True, ["mine"]), (True, False, [])):
        write(scrubbed_environment, settings("mine", mine))
        write(root, settings("theirs", theirs))
        listed = (await agent.run("/extensions")).summary
        assert [name for name in ("mine", "theirs") if f"Stop: {name}" in listed] == left
