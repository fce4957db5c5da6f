import json
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from tests.support import mcp_server
from tests.support.cli import COMMAND, lsp_agent
from tests.support.editor import Editor, span
from tests.support.environment import program
from tests.support.files import git, skill_file, write
from tests.support.model_server import call, held, say
from tests.support.scenario import mend_cart

pytestmark = pytest.mark.slow
HOOKS = {
    "hooks": {
        "SessionStart": [{"hooks": [{"type": "command", "command": 'cat "$CLAUDE_PLUGIN_ROOT/motto"'}]}]
    }
}
MARKETPLACE = {
    ".claude-plugin/marketplace.json": json.dumps({"plugins": [{"name": "kit", "source": "./plugins/kit"}]}),
    "plugins/kit/commands/audit.md": "Audit $ARGUMENTS.",
    "plugins/kit/agents/auditor.md": skill_file("auditor", body="Be stern."),
    "plugins/kit/skills/sums/SKILL.md": skill_file("sums"),
    "plugins/kit/hooks/hooks.json": json.dumps(HOOKS),
    "plugins/kit/motto": "First motto",
}


def commit(folder):
    git(folder, "add", ".")
    git(folder, "commit", "-qm", "More")
    return git(folder, "rev-parse", "HEAD").decode().strip()


def test_a_plugin_is_shown_pinned_run_updated_and_removed(shop, model, tmp_path):
    write(source := tmp_path / "market", MARKETPLACE)
    (source / "plugins/kit/leak.md").symlink_to(shop / "shop/cart.py")
    git(source, "init", "-q")
    first, add = commit(source), ("plugin", "add", source.as_uri())
    assert "--name: kit" in lsp_agent(shop, *add).err
    shown = lsp_agent(shop, *add, "--name", "kit")
    assert (shown.code, "runs" in shown.out, "motto" in shown.out) == (1, True, True)
    assert lsp_agent(shop, *add, "--name", "kit", "--yes").code == 0
    write(source, {"plugins/kit/motto": "Second motto"})
    second = commit(source)

    model.script(call("delegate", task="Look", agent="kit:auditor"), say("Stern words."), say("Audited."))
    assert lsp_agent(shop, "run", "/kit:audit the cart").out == "Audited.\n"
    assert all(part in model.requests[0].opening for part in ("Audit the cart.", "First motto", "sums:"))
    assert "Be stern." in model.requests[1].opening
    assert all(part in lsp_agent(shop, "doctor").out for part in ("/kit:audit", "SessionStart", "auditor"))
    (listed,) = lsp_agent(shop, "plugin", "list", "--json").json
    assert (listed["commit"], [*(tmp_path / listed["path"]).glob("leak*")]) == (first, [])

    assert second[:12] in lsp_agent(shop, "plugin", "update", "kit", "--yes").out
    assert lsp_agent(shop, "plugin", "remove", "kit").code == 0
    assert lsp_agent(shop, "plugin", "list", "--json").json == []


def test_fix_issue_runs_to_its_end_across_a_question_and_a_kill(shop, model, scrubbed_environment):
    program("bwrap")
    write(
        scrubbed_environment,
        {"lsp-agent/config.toml": "[tests]\ncommand = \"! grep -q 'str(' shop/cart.py\""},
    )
    for words in ("Plan the smallest", "Find the cause", "Find the tests"):
        model.script(say(f"Result of: {words.lower()}"), when=words)
    asked = lsp_agent(shop, "run", "/fix-issue item_count gives text", "--json").json
    assert (asked["state"], "Result of: find the cause" in asked["summary"]) == ("needs_input", True)

    model.script(mend_cart(), held(say("Never."), threading.Event()))
    with subprocess.Popen(
        [*COMMAND, "run", "--resume", "last", "Go ahead"], cwd=shop, stdin=subprocess.DEVNULL
    ) as killed:
        model.wait_for_requests(5)
        killed.kill()

    model.script(say("No faults."), say("The report."))
    done = lsp_agent(shop, "run", "--resume", "last", "--json").json
    assert [done[key] for key in ("summary", "verdict", "tests")] == ["The report.", "verified", "passed"]
    assert "the user said: Go ahead" in model.requests[3].opening
    assert "+        return sum(" in model.requests[5].opening
    assert all(part in model.requests[6].opening for part in ("Tests passed", "No faults."))


def test_a_reviews_findings_are_diagnostics_with_a_fix_that_follow_their_lines(shop, model):
    git(shop, "init", "-q")
    model.script(say("shop/item.py:1: an odd start"), say("It is fine as it is."))
    with Editor(shop) as editor:
        editor.open("shop/item.py")
        editor.execute("lspAgent.ask", {"instruction": "/review"})
        (finding,) = editor.expect("textDocument/publishDiagnostics")["params"]["diagnostics"]
        assert "Fix with agent: an odd start" in editor.actions("shop/item.py", span(0, 0, end=0))
        editor.pick(
            editor.actions("shop/item.py", finding["range"], [finding]), "Fix with agent: an odd start"
        )
        editor.expect("window/showMessage", "It is fine as it is.")
        assert "an odd start" in model.requests[1].opening

        editor.change("shop/item.py", (span(0, 0, end=0), "\n"))
        (moved,) = editor.expect("textDocument/publishDiagnostics")["params"]["diagnostics"]
        editor.change("shop/item.py", (span(1, 0, end=0), "# "))
        assert (
            moved["range"]["start"]["line"],
            editor.expect("textDocument/publishDiagnostics")["params"]["diagnostics"],
        ) == (1, [])


def test_a_plugin_from_a_folder_brings_its_mcp_server(shop, tmp_path):
    server = {"command": sys.executable, "args": ["${CLAUDE_PLUGIN_ROOT}/server.py"]}
    files = {
        ".mcp.json": json.dumps({"tracker": server}),
        "server.py": Path(mcp_server.__file__).read_bytes(),
    }
    write(tmp_path / "kit", files)
    added = lsp_agent(shop, "plugin", "add", str(tmp_path / "kit"), "--yes")
    assert (added.code, "MCP server tracker" in added.out) == (0, True)
    assert "tracker offers 200 tools" in lsp_agent(shop, "doctor").out
