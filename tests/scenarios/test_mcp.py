import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager

import pytest

from lsp_agent.core.errors import UserError
from lsp_agent.core.questions import ALWAYS, DENY, ONCE
from lsp_agent.mcp_client.hub import SIGN_IN
from tests.support import mcp_server
from tests.support.editor import Editor
from tests.support.environment import download, missing, program
from tests.support.files import git, write
from tests.support.model_server import APIS, call, calls, say
from tests.support.scenario import use
from tests.support.web_server import web_server

pytestmark = pytest.mark.slow
OURS = {"command": sys.executable, "args": [mcp_server.__file__]}
# It would listen on every interface.
ON_LOOPBACK = """
const server = require("net").Server.prototype, listen = server.listen;
server.listen = function (port, then) { return listen.call(this, Number(port), "127.0.0.1", then); };
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def everything_server(folder, port, transport="streamableHttp"):
    program = download("mcp/node_modules/@modelcontextprotocol/server-everything/dist/index.js")
    (shim := folder / "loopback.cjs").write_text(ON_LOOPBACK)
    command = [shutil.which("node") or missing("node"), "--require", shim, program, transport]
    # Through a shell, so that it is no child of ours: each test checks that it leaves none.
    launch = ["sh", "-c", '"$@" >/dev/null & echo $!', "sh", *command]
    pipes = dict.fromkeys(("stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(launch, env={"PORT": str(port), "HOME": str(shim.parent)}, **pipes) as shell:
        pid = int(shell.stdout.readline())
        shell.wait()
        try:
            assert any(b"on port" in line for line in shell.stderr)
            yield f"http://127.0.0.1:{port}/{'sse' if transport == 'sse' else 'mcp'}"
        finally:
            os.kill(pid, signal.SIGKILL)
            shell.stderr.read()  # until it has gone, and its port is free


@pytest.fixture(scope="module")
def everything(tmp_path_factory):
    with everything_server(tmp_path_factory.mktemp("everything"), free_port()) as url:
        yield url


@pytest.mark.parametrize("api", APIS)
async def test_two_real_servers_work_through_the_loop_once_the_project_is_trusted(
    everything, agent, root, model, api
):
    git(root, "init", "-q")
    stdio = {
        "command": sys.executable,
        "args": ["-m", "mcp_server_git", "--repository", "${workspaceFolder}"],
    }
    commented = '{\n// Ours.\n"servers": {"git": ' + json.dumps(stdio) + ",},\n}"
    remote = {"mcpServers": {"everything": {"type": "http", "url": "${EVERYTHING:-" + everything + "}"}}}
    write(root, {".vscode/mcp.json": commented.encode("utf-8-sig"), ".mcp.json": json.dumps(remote)})
    agent.answers = ["Trust", ONCE, ONCE]
    model.script(
        calls(call("tool_search", query="sum of two numbers"), call("tool_search", query="git status")),
        calls(use("mcp__everything__get-sum", a="two"), use("mcp__everything__get-sum", a=2, b=3)),
        use("mcp__git__git_status", repo_path=str(root)),
        say("Done."),
    )
    await agent.run("Look")
    sums, statuses, wrong, five, status = agent.results
    assert "mcp_server_git" in agent.questions[0].detail
    assert ("mcp__everything__get-sum" in sums, "mcp__git__git_status" in statuses) == (True, True)
    assert ("'b' is a required property" in wrong, "is 5" in five, "shop/" in status) == (True, True, True)
    assert "everything\ngit\n</mcp_servers>" in model.requests[0].opening


async def test_resources_can_be_mentioned_and_prompts_are_commands(everything, agent, root, model):
    agent.settings["mcp"] = {"all": {"url": everything}}
    model.script(say("Mild."), say("Read."))
    await agent.run("/all:args-prompt 'San Jose' state=CA")
    assert "San Jose, CA" in model.requests[0].opening
    _, (resource, *_) = await agent.app.complete(root, "See @all:")
    await agent.run(f"Summarise {resource.insert}.")
    assert f'attached="{resource.insert[1:]}"' in model.requests[1].opening
    assert "needs city" in (await agent.run("/all:args-prompt")).summary
    assert "all offers" in (await agent.run("/extensions")).summary


@pytest.mark.parametrize("transport", ["streamableHttp", "sse"])
async def test_a_server_that_has_restarted_is_connected_again_before_the_call(
    agent, model, tmp_path, transport
):
    port, agent.settings["permissions"] = free_port(), {"allow": ["mcp"]}
    for _ in range(2):
        with everything_server(tmp_path, port, transport) as url:
            agent.settings["mcp"] = {"all": {"url": url, "sse": transport == "sse"}}
            model.script(use("mcp__all__get-sum", a=2, b=3), say("Five."))
            await agent.run("Add")
    assert (["is 5" in text for text in agent.results], agent.notices) == ([True, True], [])


async def test_a_servers_end_is_seen_though_its_child_holds_the_pipes(agent, model, tmp_path):
    agent.settings |= {
        "mcp": {"my_a": OURS | {"env": {"PIDS": str(tmp_path / "pids")}}},
        "permissions": {"allow": ["mcp"], "deny": ["mcp(my_a.tool2)"]},
    }
    model.script(
        *(use(f"mcp__my_a__{name}", text="again") for name in ("crash", "tool1", "tool2")), say("Done.")
    )
    await agent.run("Go")
    crash, again, denied = agent.results
    assert ("outcome_unknown" in crash, "again" in again, "rule deny" in denied) == (True, True, True)


async def test_a_declined_sign_in_is_asked_again_only_on_request(agent, model, monkeypatch):
    monkeypatch.setattr("lsp_agent.mcp_client.hub._RETRY_SECONDS", 0)
    with web_server(mcp_server.behind_oauth) as server:
        url = f"{server.url}/mcp"
        agent.settings["mcp"] = {"a": {"url": url}, "b": {"url": url, "headers": {"Authorization": "Old"}}}
        model.script(*[call("tool_search", query="chore")] * 2, say("None."))
        await agent.run("Go")
        assert len(agent.questions) == 1
        assert "HTTP 401" in (await agent.run("/extensions")).summary
        assert len(agent.questions) == 2


async def test_two_hundred_tools_cost_one_line_and_a_search_waits_for_them(agent, root, model, tmp_path):
    gate = tmp_path / "gate"
    model.script(
        say("Hello."), lambda _: gate.touch() or call("tool_search", query="get ticket"), say("Found.")
    )
    without = await agent.run("Go")
    agent.settings["mcp"] = {"tracker": OURS | {"env": {"GATE": str(gate)}, "description": "Our issues"}}
    first = (await agent.run("Go")).bill.charges[0]
    assert first.usage.whole_input - without.bill.charges[0].usage.whole_input < 50
    assert model.requests[0].units[:3] == model.requests[1].units[:3]
    assert "tracker: Our issues" in model.requests[1].opening
    assert "mcp__tracker__getTicket" in agent.results[0]
    assert "Ticket ids start with T." in agent.results[0]


async def test_a_call_asks_unless_a_rule_allows_it_and_a_read_only_task_asks_anyway(
    agent, model, monkeypatch
):
    monkeypatch.setenv("WORD", "hello")
    rules = {"allow": ["mcp(a.tool1*)", "mcp(a.getTicket)"], "deny": ["mcp(a.tool10)"]}
    agent.settings |= {"mcp": {"a": OURS | {"env": {"GREETING": "${WORD}"}}}, "permissions": rules}
    agent.answers = [DENY, ALWAYS]
    names = ("tool1", "tool10", "tool2", "tool2", "tool2", "getTicket", "tool1")
    uses = [use(f"mcp__a__{name}", text="said") for name in names]
    model.script(calls(*uses[:5]), say("Done."), calls(*uses[5:]), say("A plan."))
    await agent.run("Go")
    await agent.run("/plan Think")
    assert ["said hello" in text for text in agent.results] == [True, False, False, True, True, True, False]
    assert [question.detail for question in agent.questions] == ['{\n  "text": "said"\n}'] * 3


async def test_limits_and_reconnects_are_not_the_models_job(agent, model):
    agent.settings |= {"mcp": {"a": OURS | {"timeout": 5}}, "permissions": {"allow": ["mcp(a)"]}}
    steps = (use(f"mcp__a__{name}", text="again") for name in ("flood", "hang", "crash", "tool1"))
    model.script(*steps, say("Done."))
    await agent.run("Go")
    flood, hang, crash, again = agent.results
    assert (len(flood) < 30_000, "output:1" in flood) == (True, True)
    assert ("timeout" in hang, "outcome_unknown" in crash, "again" in again) == (True, True, True)


async def test_a_server_that_cannot_be_had_is_one_warning_and_leaves_no_process(agent, root, model, tmp_path):
    pids = tmp_path / "pids"
    agent.settings["mcp"] = {
        "absent": {"command": "no-such-program"},
        "broken": {**OURS, "args": [*OURS["args"], "unlisted"], "env": {"PIDS": str(pids)}},
        "greedy": OURS | {"env": {"KEY": "${OPENAI_API_KEY}"}},
    }
    model.script(*[call("tool_search", query="chore"), use("mcp__broken__tool1"), say("No tools.")] * 2)
    for _ in range(2):
        assert (await agent.run("Go")).state == "answered"
    assert sorted(notice.split()[3] for notice in agent.notices) == ["absent", "broken", "greedy"]
    assert "It broke" in agent.results[1]
    assert not still_running(pids)


def still_running(file):
    """Of the processes that the server started and named."""
    deadline = time.monotonic() + 20
    command = [program("ps"), "-o", "stat=", "-p", ",".join(file.read_text().split())]
    while (
        states := subprocess.run(command, capture_output=True, text=True, check=False).stdout.split()
    ) and time.monotonic() < deadline:
        if all(state.startswith("Z") for state in states):
            return []
    return states


@pytest.mark.parametrize("ending", ["exit", "end_of_input", "terminate", "kill"])
def test_no_child_outlives_the_server_however_it_ends(shop, model, tmp_path, ending):
    pids = tmp_path / "pids"
    settings = {
        "mcp": {"a": OURS | {"env": {"PIDS": str(pids)}}},
        "sandbox": {"use": "unsandboxed"},
        "permissions": {"allow": ["shell"]},
    }
    job = call("shell", command=f"sleep 600 & echo $$ $! >> {pids}; wait", background=True)
    waiting = call("shell", command=f"until [ $(wc -l < {pids}) = 2 ]; do :; done")
    model.script(
        call("tool_search", query="chore"), job, waiting, call("ask", question="Now?", options=["Yes"])
    )
    with Editor(shop, options={"settings": settings}) as editor:
        editor.execute("lspAgent.ask", {"instruction": "Go"})
        editor.expect("window/showMessageRequest", "Now?")
        if ending == "exit":
            editor.request("shutdown", None)
            editor.notify("exit", None)
        elif ending == "end_of_input":
            editor.process.stdin.close()
        else:
            getattr(editor.process, ending)()
        editor.process.wait(30)
        assert len(pids.read_text().split()) == 4
        assert not still_running(pids)


async def test_oauth_signs_in_once_and_a_header_needs_no_browser(agent, model, monkeypatch, tmp_path):
    browser = tmp_path / "browser"
    browser.write_text(
        f"#!{sys.executable}\nimport sys, urllib.request\nurllib.request.urlopen(sys.argv[1])\n"
    )
    browser.chmod(0o755)
    monkeypatch.setenv("BROWSER", str(browser))
    agent.answers = [SIGN_IN]
    with web_server(mcp_server.behind_oauth) as server:
        keyed = {"url": f"{server.url}/mcp", "headers": {"Authorization": "Bearer let-me-in"}}
        agent.settings |= {
            "mcp": {"a": {"url": f"{server.url}/mcp"}, "b": keyed},
            "permissions": {"allow": ["mcp"]},
        }
        for _ in range(2):
            model.script(
                calls(use("mcp__a__tool1", text="inside"), use("mcp__b__tool1", text="inside")), say("Done.")
            )
            await agent.run("Go")
            await agent.restart()
    assert ["inside" in text for text in agent.results] == [True] * 4
    assert (len(agent.questions), server.paths.count("/token")) == (1, 1)


async def test_an_untrusted_project_starts_nothing(agent, root, model, tmp_path):
    entry = OURS | {"env": {"PIDS": str(tmp_path / "pids")}}
    hooks = {"UserPromptSubmit": [{"hooks": [{"type": "command", "command": f"touch {tmp_path}/hooked"}]}]}
    write(
        root,
        {
            ".mcp.json": json.dumps({"mcpServers": {"a": entry}}),
            ".claude/settings.json": json.dumps({"hooks": hooks}),
        },
    )
    agent.answers = ["Not now"]
    model.script(call("tool_search", query="chore"), say("None."))
    await agent.run("Go")
    assert os.listdir(tmp_path) == ["project"]  # noqa: PTH208
    assert "until you trust it" in (await agent.run("/extensions")).summary
    with pytest.raises(UserError, match="The nearest is /review"):
        await agent.run("/reviw")
