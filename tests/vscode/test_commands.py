import pytest

from tests.support.model_server import say
from tests.support.scenario import mend_cart
from tests.vscode.window import expect

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("vscode")]


@pytest.mark.parametrize("command", ["Fix Problem at Cursor", "Fix All in File", "Fix All in Project"])
def test_a_fix_by_command(window, command):
    window.model.script(mend_cart())
    window.click_line("return str(")

    window.run(f"LSP Agent: {command}")

    expect(window.controls).to_contain_text("verified")


@pytest.mark.parametrize(
    ("command", "objective"),
    [
        ("Explain", "Explain the code"),
        ("Generate Tests", "Write tests for the code"),
        ("Document", "Document the code"),
    ],
)
def test_a_ready_made_task_at_the_cursor(window, command, objective):
    window.model.script(say("Nothing to add."))
    window.click_line("def total")

    window.run(f"LSP Agent: {command}")

    expect(window.panel.locator(".answer")).to_have_text("Nothing to add.")
    assert f"{objective} at shop/cart.py:14" in window.model.requests[0].text


def test_ask_takes_a_question(window):
    window.model.script(say("In cents."))

    window.run("LSP Agent: Ask")
    window.answer("Ask Agent", "Which unit?")

    expect(window.panel.locator(".answer")).to_have_text("In cents.")
    assert "Which unit?" in window.model.requests[0].text


def test_a_first_agents_md_is_drafted_for_review(window):
    window.run("LSP Agent: Write AGENTS.md")

    expect(window.status).to_contain_text("1 hunk to review")
    assert window.read("AGENTS.md") is None


def test_another_model_can_be_chosen_and_given_up(window):
    for choice, model in (("openai:gpt-6-luna", "gpt-6-luna"), ("Default", "gpt-6.2-sol")):
        window.choose_model(choice)

        expect(window.button(f"Model: openai:{model}")).to_be_visible()
