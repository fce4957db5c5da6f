"""What the LSP specification asks of a server, with editors that are old, odd or mistaken."""

import json
import subprocess

import pytest

from tests.support.cli import COMMAND
from tests.support.editor import CAPABILITIES, Editor, span
from tests.support.files import BROKEN, CART, MENDED
from tests.support.scenario import mend_cart

QUESTION, APPLY = "window/showMessageRequest", "workspace/applyEdit"
GREETING = {"processId": None, "rootUri": None, "capabilities": {}}


def framed(message, header=b"Content-Length: %d"):
    body = message if isinstance(message, bytes) else json.dumps({"jsonrpc": "2.0", **message}).encode()
    return header % len(body) + b"\r\n\r\n" + body


def exchange(*frames):
    """The exit code, and the id of each response with its error's code."""
    ran = subprocess.run([*COMMAND, "serve"], input=b"".join(frames), capture_output=True, timeout=60)
    sent = [json.loads(frame.partition(b"\r\n\r\n")[2]) for frame in ran.stdout.split(b"Content-Length")[1:]]
    return ran.returncode, [(m["id"], m.get("error", {}).get("code")) for m in sent if "method" not in m]


def test_a_request_out_of_turn_is_refused_and_a_notification_is_dropped():
    messages = [
        {"id": 1, "method": "shutdown"},
        {"method": "initialized", "params": {}},
        {"id": 2, "method": "initialize", "params": GREETING},
        {"id": 3, "method": "initialize", "params": GREETING},
        {"id": 4, "method": "shutdown"},
        {"id": 5, "method": "lspAgent/open", "params": {}},
        {"method": "exit"},
    ]

    assert exchange(*map(framed, messages)) == (
        0,
        [(1, -32002), (2, None), (3, -32600), (4, None), (5, -32600)],
    )
    assert exchange(framed({"method": "exit"})) == (1, [])


def test_a_malformed_request_is_answered_and_the_server_goes_on():
    options = {"initializationOptions": {"settings": {"mcp": {"jsonrpc": {}}}}}
    frames = [
        framed(b"{not json"),
        framed(b"[]"),
        framed({"id": 1, "method": "initialize", "params": {}}),
        framed({"id": 2, "method": "initialize", "params": GREETING | options}, b"content-length:%d"),
        b"\r\n",
        framed({"id": 3, "method": "textDocument/codeAction", "params": {"range": "all"}}),
        framed({"id": 4, "method": "$/unknown"}),
    ]

    assert exchange(*frames)[1] == [
        (None, -32700),
        (None, -32600),
        (1, -32602),
        (2, None),
        (3, -32602),
        (4, -32601),
    ]


def test_an_editor_that_takes_no_code_action_literals_gets_commands(shop):
    with Editor(
        shop, capabilities={"textDocument": {"codeAction": {"dynamicRegistration": False}}}
    ) as editor:
        offered = editor.actions("shop/cart.py", span(7, 9))

    assert offered["Explain with agent"]["command"] == "lspAgent.explain"


def accept_a_fix(editor, model):
    model.script(mend_cart())
    editor.execute("lspAgent.fix")
    editor.answer(editor.expect(QUESTION), "Accept")


@pytest.mark.parametrize(
    ("support", "forms"),
    [
        ({}, {"changes", "documentChanges"}),
        ({"documentChanges": True}, {"documentChanges"}),
        ({"resourceOperations": ["create"]}, {"documentChanges"}),  # as Neovim has it
    ],
)
def test_an_edit_comes_in_a_form_that_the_editor_announced(shop, model, support, forms):
    with Editor(shop, capabilities={"workspace": {"applyEdit": True, "workspaceEdit": support}}) as editor:
        editor.open("shop/cart.py")
        accept_a_fix(editor, model)
        edit = editor.expect(APPLY)["params"]["edit"]

    plain = {editor.uri("shop/cart.py"): edit["documentChanges"][0]["edits"]}
    assert (set(edit), edit.get("changes", plain)) == (forms, plain)
    assert editor.text("shop/cart.py") == CART.replace(BROKEN, MENDED)


def test_an_editor_that_takes_no_edits_has_its_file_written_once_it_is_closed(shop, model):
    def refuse(_):
        raise NotImplementedError

    with Editor(shop, capabilities=CAPABILITIES | {"workspace": {}}) as editor:
        editor.handlers[APPLY] = refuse
        editor.open("shop/cart.py")
        accept_a_fix(editor, model)
        editor.expect("window/showMessage", "Close the files, and accept again")
        assert (shop / "shop/cart.py").read_text() == CART

        editor.notify("textDocument/didClose", {"textDocument": {"uri": editor.uri("shop/cart.py")}})
        editor.execute("lspAgent.accept")
        menus = (editor.actions("shop/cart.py", span(0, 0)) for _ in range(10_000))
        assert {} in menus

    assert (shop / "shop/cart.py").read_text() == CART.replace(BROKEN, MENDED)


def test_a_malformed_answer_to_an_edit_is_a_refusal(shop, model):
    with Editor(shop) as editor:
        editor.handlers[APPLY], editor.is_faulty = lambda _: {}, True
        accept_a_fix(editor, model)

        assert (
            "answer is not valid LSP"
            in editor.expect("window/showMessage", "did not apply")["params"]["message"]
        )
