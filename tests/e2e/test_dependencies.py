"""Installing a draft's dependencies, in an editor and on the command line."""

import pytest

from lsp_agent.config.home import Home
from tests.support.cli import lsp_agent
from tests.support.editor import Editor
from tests.support.environment import program
from tests.support.files import write
from tests.support.model_server import say
from tests.support.package_index import as_the_user, package_index, uv_project
from tests.support.plugin import PLUGIN, decide, panel, sent
from tests.support.scenario import edit

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def upgrade(root, model, scrubbed_environment, monkeypatch):
    program("bwrap")
    with package_index(scrubbed_environment, monkeypatch):
        uv_project(root)
        mend = edit("src/app/__init__.py", ", proxies=None", "")
        model.script(mend, edit("pyproject.toml", "netlib==1.0", "netlib==2.0"), say("Upgraded."))
        yield


def installed(root):
    return [folder.name for folder in root.glob(".venv/lib/*/site-packages/netlib-*")]


def answer(editor, having, text):
    (question,) = editor.expect("lspAgent/questions", having)["params"]["questions"]
    editor.request("lspAgent/answer", {"question": question["id"], "text": text})
    return question


def test_an_editor_is_asked_to_install_and_then_to_sync(root):
    with Editor(root, capabilities=PLUGIN) as editor:
        editor.request("lspAgent/send", {"text": "Upgrade netlib"})
        assert answer(editor, "private environment", "Allow once")["detail"].startswith("uv sync\n")
        editor.expect("lspAgent/ended")
        assert any(
            "uv.lock joins the draft" in item["text"] + item["title"] for item in panel(editor)["items"]
        )

        decide(
            editor,
            "accept",
            *(hunk for file in sent(editor, "review")[-1]["files"] for hunk in file["hunks"]),
        )
        answer(editor, "Update your own environment?", "Run it")
        (question,) = editor.expect("lspAgent/questions", "Save pyproject.toml")["params"]["questions"]
        assert installed(root) == ["netlib-1.0.dist-info"]
        write(root, {path: editor.text(path).encode() for path in ("pyproject.toml", "uv.lock")})
        editor.request("lspAgent/answer", {"question": question["id"], "text": "Run it"})

        editor.expect("window/showMessage", "Your environment is up to date.")
        assert not panel(editor)["steps"], "there is no repository to commit to"
    assert installed(root) == ["netlib-2.0.dist-info"]


def test_with_nobody_to_ask_a_rule_allows_the_install_and_the_sync_is_printed(root):
    first = lsp_agent(root, "run", "Upgrade netlib")
    assert "network(uv sync *)" in first.err
    assert "uv.lock" not in first.out
    write(Home.locate().settings, {"config.toml": '[permissions]\nallow = ["network(uv sync *)"]\n'})

    second = lsp_agent(root, "run", "--resume", "last", "--apply")

    assert "It has netlib 2.0. uv.lock joins the draft" in second.err
    assert second.err.endswith("Written.\nTo update your own environment, run: uv sync\n")
    assert installed(root) == ["netlib-1.0.dist-info"]

    as_the_user(root, "uv", "sync")
    assert lsp_agent(root, "undo").err.endswith("To update your own environment, run: uv sync\n")
