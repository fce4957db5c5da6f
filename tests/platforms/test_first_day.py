"""The real command, with nothing put in. These are for a Mac, Windows and Wine."""

import sys

import pytest

from lsp_agent.system.host import PYTHON
from tests.support.cli import lsp_agent
from tests.support.editor import Editor, span
from tests.support.files import BROKEN, CART, MENDED, git, write
from tests.support.model_server import call
from tests.support.scenario import edit, mend_cart

pytestmark = pytest.mark.slow
not_on_linux = pytest.mark.skipif(sys.platform == "linux", reason="tests/e2e and tests/changes cover it")


@not_on_linux
def test_fix_writes_a_verified_edit_and_keeps_the_line_endings(shop, model):
    write(shop, {"shop/cart.py": CART.replace("\n", "\r\n").encode()})
    model.script(mend_cart("Mended → café."))

    ran = lsp_agent(shop, "fix", "--apply", "--json")

    assert (ran.code, ran.json["verdict"], ran.json["summary"]) == (0, "verified", "Mended → café.")
    assert (shop / "shop/cart.py").read_bytes() == CART.replace(BROKEN, MENDED).replace("\n", "\r\n").encode()


def test_run_creates_a_file_and_its_command_sees_the_draft(shop, model, monkeypatch):
    monkeypatch.setenv("LSP_AGENT_PERMISSIONS", '{ allow = ["shell"] }')
    write(shop, {"node_modules/.package-lock.json": "{}", "node_modules/.cache/x": ""})
    script = 'import sys\nfrom pathlib import Path\n\nPath("made.txt").write_text(sys.argv[1])\nsys.exit(3)\n'
    model.script(
        call("edit", edits=[{"path": "shop/café.py", "new": script}]),
        call("shell", command=f'{PYTHON} --version && {PYTHON} shop/café.py "a & b"'),
        edit("shop/café.py", "exit(3)", "exit(0)", "Made."),
    )

    ran = lsp_agent(shop, "run", "Make it", "--apply", "--json")

    assert 'state="exit 3"' in model.requests[2].results[-1]
    assert (ran.code, ran.json["verdict"]) == (0, "verified"), ran.out
    assert (shop / "made.txt").read_text() == "a & b"
    assert (shop / "shop/café.py").read_text() == script.replace("exit(3)", "exit(0)")


@not_on_linux
def test_serve_fixes_an_open_file(shop, model, monkeypatch):
    monkeypatch.setattr("tests.support.editor.TIMEOUT", 300)  # under Wine, an SDK can take a minute to import
    error = {"range": span(11, 15, end=61), "severity": 1, "source": "Pylance", "message": "str is not int"}
    model.script(mend_cart())
    with Editor(shop) as editor:
        editor.open("shop/cart.py")
        editor.pick(editor.actions("shop/cart.py", error["range"], [error]), "Fix")
        question = editor.expect("window/showMessageRequest")
        editor.answer(question, "Accept")
        editor.expect("workspace/applyEdit")

        assert "verified" in question["params"]["message"].lower()
        assert editor.text("shop/cart.py") == CART.replace(BROKEN, MENDED)


@not_on_linux
def test_check_finds_what_a_change_broke(shop):
    write(shop, {"shop/cart.py": CART.replace(BROKEN, MENDED)})
    git(shop, "init")
    git(shop, "add", ".")
    git(shop, "commit", "-m", "Start")
    write(shop, {"shop/cart.py": CART})

    ran = lsp_agent(shop, "check", "--json")

    assert (ran.code, ran.json["verdict"]) == (1, "failing")
