"""The command line and editors find one root from any folder, and leave other projects alone."""

import json
import sys

import pytest

from tests.support import full_stack
from tests.support.cli import lsp_agent
from tests.support.editor import Editor
from tests.support.files import BROKEN, CART, MENDED, SHOP, git, skill_file, write
from tests.support.model_server import call, say
from tests.support.scenario import edit, mend_cart, use

MEND_BACKEND = edit("backend/shop/cart.py", BROKEN, MENDED, "Mended.")
WORKSPACE = '[tool.uv.workspace]\nmembers = ["backend", "worker"]\n'
WORKTREE = ".claude/worktrees/feature"


@pytest.fixture
def workspace(root):
    write(root, {"pyproject.toml": WORKSPACE, "worker/pyproject.toml": "", "worker/job.py": 'n: int = "1"\n'})
    write(root / "backend", SHOP | {"pyproject.toml": ""})
    return root


@pytest.fixture
def with_worktree(shop):
    git(shop, "init")
    git(shop, "add", ".")
    git(shop, "commit", "-m", "Start")
    git(shop, "worktree", "add", WORKTREE)
    return shop


@pytest.mark.parametrize("has_git", [True, False])
def test_fix_from_a_member_fixes_that_package_and_git_applies_the_diff_there(workspace, model, has_git):
    member = workspace / "backend"
    if has_git:
        git(workspace, "init")
    model.script(MEND_BACKEND)

    result = lsp_agent(member, "fix", "--json").json
    git(member, "apply", stdin=result["diff"].encode())

    assert (result["verdict"], result["remaining"]) == ("verified", [])
    assert MENDED in (member / "shop/cart.py").read_text()
    for folder in (workspace, workspace / "worker"):
        assert [each["session"] for each in lsp_agent(folder, "sessions", "--json").json] == [
            result["session"]
        ]


@pytest.mark.slow
def test_a_backend_and_a_frontend_are_each_fixed_from_their_folder(root, model):
    full_stack.lay_out(root)
    full_stack.make_environment(root / "backend/.venv")

    for fault in (full_stack.BACKEND, full_stack.FRONTEND):
        model.script(fault.fix())
        result = lsp_agent(root / fault.path.partition("/")[0], "fix", "--apply", "--json").json

        assert (result["verdict"], fault.is_mended(root)) == ("verified", True)


def test_a_members_guidance_and_extensions_load_from_its_folder(workspace, model):
    member = workspace / "backend"
    hooks = {"UserPromptSubmit": [{"hooks": [{"type": "command", "command": "cat motto.txt"}]}]}
    server = {"command": sys.executable, "args": ["server.py"], "description": "The backend's tables"}
    write(member, {"AGENTS.md": "Use cents.", ".claude/skills/migrate/SKILL.md": skill_file("migrate")})
    write(member, {".claude/settings.json": json.dumps({"hooks": hooks}), "motto.txt": "Be brief."})
    write(member, {".mcp.json": json.dumps({"mcpServers": {"tables": server}}), "server.py": ""})
    model.script(say("Hello."), say("Hello."))

    assert "in backend/: the hook" in lsp_agent(member, "trust").out
    lsp_agent(member / "shop", "run", "Say hello")
    lsp_agent(workspace / "worker", "run", "Say hello")

    for text in ("Use cents.", "migrate", "Be brief.", "The backend's tables"):
        assert [text in request.text for request in model.requests] == [True, False], text


def test_a_path_that_is_typed_in_a_members_folder_starts_there(workspace, model):
    write(workspace, {"NOTES.md": "Of the root.", "backend/NOTES.md": "Of the backend.", "TODO.md": "Later."})
    model.script(say("Read."))

    lsp_agent(workspace / "backend", "run", "Read @NOTES.md and @../TODO.md")

    text = model.requests[0].text
    assert [part in text for part in ("Of the backend.", "Later.", "Of the root.")] == [True, True, False]
    assert "The user works in backend." in text


def test_a_diff_that_git_would_apply_only_in_part_says_so(workspace, model):
    git(workspace, "init")
    model.script(call("read", path="worker/job.py"), edit("worker/job.py", '"1"', "1", "Mended."))

    assert f"`git apply` it in {workspace}" in lsp_agent(workspace / "backend", "run", "Mend the job").err


def test_an_editor_that_opens_a_member_shares_the_workspaces_sessions(workspace, model):
    model.script(MEND_BACKEND)
    with Editor(workspace / "backend") as editor:
        editor.execute("lspAgent.fix", {})
        editor.expect("window/showMessageRequest", "verified")

    assert len(lsp_agent(workspace, "sessions", "--json").json) == 1
    with Editor(workspace / "worker") as editor:
        editor.expect("window/showMessageRequest", "verified")


def test_a_rename_and_its_verdict_leave_a_nested_worktree_alone(with_worktree, model):
    git(with_worktree, "worktree", "add", "other")
    place = {"path": "shop/cart.py", "line": 11, "symbol": "item_count"}
    model.script(
        call("search", query="item_count"),
        use("references", **place),
        use("rename", **place, new_name="count_items", done="Renamed."),
    )

    result = lsp_agent(with_worktree, "run", "Rename it", "--json").json

    assert (result["verdict"], result["diff"].count("diff --git")) == ("verified", 2)
    assert not any(name in model.requests[-1].text for name in ("feature/shop", "other/shop"))


@pytest.mark.parametrize("view", ["overlay", "copy"])
def test_an_edit_or_a_commands_write_into_a_worktree_is_not_drafted(with_worktree, model, monkeypatch, view):
    monkeypatch.setenv("LSP_AGENT_SANDBOX", f'{{use = "{view}"}}')
    model.script(
        call("edit", edits=[{"path": f"{WORKTREE}/new.py", "new": "x = 1\n"}]),
        call("shell", command=f"echo '# note' >> {WORKTREE}/shop/cart.py"),
        say("I cannot."),
    )

    result = lsp_agent(with_worktree, "run", "Edit the other branch", "--json").json

    assert f"{WORKTREE} is a git worktree or clone of its own" in model.requests[1].text
    assert (result["diff"], (with_worktree / WORKTREE / "shop/cart.py").read_text()) == ("", CART)


@pytest.mark.parametrize("holder", ["a repository", "a folder of clones"])
def test_a_file_in_a_nested_clone_has_that_clone_as_its_root(root, model, holder):
    for name in ("one", "two"):
        write(root / name, SHOP)
        git(root / name, "init")
    if holder == "a repository":
        git(root, "init")
    model.script(mend_cart())

    for is_first in (True, False):  # the second time, the review is restored
        with Editor(root) as editor:
            editor.open("two/shop/cart.py")
            if is_first:
                editor.execute("lspAgent.fix", {"uri": editor.uri("two/shop/cart.py")})
            editor.expect("window/showMessageRequest", "verified")

    assert len(lsp_agent(root / "two", "sessions", "--json").json) == 1
    assert lsp_agent(root, "sessions", "--json").json == []
