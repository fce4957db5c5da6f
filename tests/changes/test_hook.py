"""`lsp-agent hook`, with the inputs that Claude Code documents, and under the real Codex."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.changes.editing import CART_TEST, break_a_caller, change, commit_all, everything
from tests.support.cli import COMMAND, lsp_agent
from tests.support.environment import REPOSITORY, download, program
from tests.support.files import git, write

pytestmark = pytest.mark.slow


def hook(stdin):
    done = subprocess.run([*COMMAND, "hook"], input=stdin.encode(), capture_output=True, check=True)
    return json.loads(done.stdout) if done.stdout else None


def event(root, name, session="abc123", **fields):
    common = {
        "session_id": session,
        "transcript_path": "t.jsonl",
        "cwd": str(root),
        "permission_mode": "default",
    }
    return hook(json.dumps(common | {"hook_event_name": name} | fields))


def prompt(root, **fields):
    assert event(root, "UserPromptSubmit", **{"prompt": "Go"} | fields) is None  # or it would go to the model


def stop(root, again=False, **fields):
    return event(root, "Stop", stop_hook_active=again, last_assistant_message="Done.", **fields)


@pytest.mark.parametrize("has_git", [True, False])
def test_the_agent_is_sent_back_to_its_own_break_and_not_to_the_users(repo, has_git):
    if not has_git:
        shutil.rmtree(repo / ".git")
        write(repo, {"pyproject.toml": ""})
    write(repo, {"mine.py": 'MINE: int = "wrong"\n', "shop/quiet.py": "A = 1  # noqa\n"})
    write(repo, {".gitignore": "hidden.py\n", "hidden.py": 'HIDDEN: int = "wrong"\n'})
    before = everything(repo)
    prompt(repo / "shop")
    assert everything(repo) == before
    break_a_caller(repo)
    write(repo, {"mine.py": '# Moved down.\nMINE: int = "wrong"\n', ".gitignore": ""})

    sent_back = stop(repo)

    assert sent_back["decision"] == "block"
    assert "shop/report.py:5" in sent_back["reason"]
    assert not any(name in sent_back["reason"] for name in ("mine.py", "legacy.py", "quiet.py", "hidden.py"))
    assert stop(repo, session="another") is None
    change(repo, "shop/report.py", "item_count", "count")
    assert stop(repo, again=True) is None

    write(repo, {"later.py": 'LATER: int = "by the user"\n'})
    assert stop(repo) is None


def test_it_never_loops(repo):
    prompt(repo)
    replies = []
    for number in range(4):
        write(repo, {"new.py": f'NEW: int = "{number}"  # type: ignore\n'})
        replies.append(stop(repo, again=number > 0))
        if "reason" in (replies[-1] or {}):
            prompt(repo, prompt=replies[-1]["reason"])  # as an agent might hand it on

    assert [reply and min(reply) for reply in replies] == ["decision", "decision", "systemMessage", None]
    assert "new.py:1: an ignore comment was added" in replies[0]["reason"]

    prompt(repo)
    break_a_caller(repo)
    assert "decision" in stop(repo)
    assert "changed nothing" in stop(repo, again=True)["systemMessage"]


def test_a_failing_test_is_sent_with_its_output_and_without_secrets(repo):
    program("bwrap")
    write(repo, CART_TEST | {".env": "TOKEN=sk_live_1234567890_abcdef\n"})
    prompt(repo)
    change(
        repo,
        "shop/cart.py",
        "return sum(item.price",
        'print("sk_live_1234567890_abcdef")\n        return 1 + sum(item.price',
    )
    commit_all(repo, "The agent's own commit", "--amend")

    reason = stop(repo)["reason"]

    assert "test_an_empty_cart" in reason
    assert "1 != 0" in reason
    assert "1234567890" not in reason


@pytest.mark.parametrize(
    "command",
    [
        ("checkout", "-q", "other"),
        ("merge", "-q", "other"),
        ("merge", "--squash", "other"),
        ("stash", "apply"),
    ],
)
def test_what_git_brings_in_is_not_blamed_on_the_agent(repo, command):
    git(repo, "checkout", "-qb", "other")
    break_a_caller(repo)
    commit_all(repo, "Older", "--date=2020-01-01T00:00:00")
    git(repo, "checkout", "-q", "main")
    break_a_caller(repo)
    git(repo, "stash", "-q")
    prompt(repo)

    git(repo, *command)

    assert [*stop(repo)] == ["systemMessage"]


def test_a_fault_of_ours_is_a_message_and_never_a_block(repo, scrubbed_environment):
    assert [[*hook(text)] for text in ("", "[]", '{"session_id": 1}')] == [["systemMessage"]] * 3
    assert event(repo, "PreToolUse") is None
    prompt(scrubbed_environment)  # which is no project

    prompt(repo)
    write(repo, {".lsp-agent/config.toml": "model = = 1\n"})
    assert "config.toml" in stop(repo)["systemMessage"]


def test_installing_keeps_the_users_settings_and_does_not_double_the_hook(shop, scrubbed_environment):
    theirs = {"hooks": [{"type": "command", "command": "say done"}]}
    file = scrubbed_environment / ".claude/settings.json"
    write(
        file.parent,
        {file.name: b"\xef\xbb\xbf" + json.dumps({"model": "é", "hooks": {"Stop": [theirs]}}).encode()},
    )

    assert [lsp_agent(shop, "hook", "--install", "claude").code for _ in range(2)] == [0, 0]

    settings = json.loads(file.read_bytes())
    assert (settings["model"], settings["hooks"]["Stop"][0]) == ("é", theirs)
    assert [len(groups) for groups in settings["hooks"].values()] == [2, 1]
    assert "lsp_agent" not in lsp_agent(shop, "run", "/extensions").out  # we do not run it on ourselves
    file.write_text("{ // a comment\n}")
    assert "is left as it was" in lsp_agent(shop, "hook", "--install", "claude").err


@pytest.mark.skipif(sys.platform != "linux", reason="it needs a network namespace")
def test_codex_breaks_a_caller_is_sent_back_and_mends_it(repo):
    lsp_agent(repo, "hook", "--install", "codex")
    codex = download("peers/codex/node_modules/.bin/codex")
    only_loopback = [program("bwrap"), "--dev-bind", "/", "/", "--unshare-net"]
    script = Path(__file__).with_name("scripted_codex.py")

    done = subprocess.run(
        [*only_loopback, sys.executable, script, codex],
        cwd=repo,
        env=os.environ | {"PYTHONPATH": str(REPOSITORY)},
        capture_output=True,
        text=True,
        timeout=300,
    )

    assert done.returncode == 0, done.stderr
    told = [("shop/report.py:5" in request) for request in json.loads(done.stdout)]
    assert told == [False, False, True, True]
    assert "cart.count()" in (repo / "shop/report.py").read_text()
