"""In a window of its own, as trust is settled when a window opens."""

import json

import pytest

from tests.support.files import BROKEN, CART, MENDED, SHOP, write
from tests.support.model_server import say
from tests.support.scenario import mend_cart
from tests.vscode.window import expect, open_window

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("vscode")]

SETTINGS = {"lspAgent.effort": "high", "lspAgent.serverPath": "/no/such/program"}


@pytest.fixture(scope="module")
def window(tmp_path_factory, driver, vsix):
    """Two roots that are not trusted."""
    root = tmp_path_factory.mktemp("roots").resolve()
    write(root / "first", SHOP)
    write(root / "second", SHOP | {"only_here.py": ""})
    workspace = {"folders": [{"path": "first"}, {"path": "second"}], "settings": SETTINGS}
    write(root, {"two.code-workspace": json.dumps(workspace)})
    home = tmp_path_factory.mktemp("vscode")
    with open_window(driver, home, root, vsix, untrusted_workspace="two.code-workspace") as window:
        window.button("Set API Key").click()
        window.enter_key()
        yield window


def test_in_restricted_mode_a_fix_stays_in_its_root_and_the_workspaces_settings_wait_for_trust(window):
    expect(window.page.locator(".statusbar")).to_contain_text("Restricted Mode")
    window.model.script(mend_cart())
    window.open("second/shop/cart.py")

    window.code_action(BROKEN, "Fix with agent")
    expect(window.controls).to_contain_text("verified")
    window.button("Accept All").click()

    window.until(lambda: window.read("second/shop/cart.py") == CART.replace(BROKEN, MENDED))
    assert window.read("first/shop/cart.py") == CART
    expect(window.button("Effort: default")).to_be_visible()

    window.run("Workspaces: Manage Workspace Trust")
    window.editor.get_by_role("button", name="Trust").first.click()
    expect(window.page.locator(".statusbar")).not_to_contain_text("Restricted Mode")
    expect(window.button("Effort: high")).to_be_visible()


def test_a_session_keeps_its_root_while_the_user_is_in_the_other(window):
    window.model.script(say("One."), say("Two."))
    window.open("second/shop/item.py")
    window.run("LSP Agent: New Session")
    expect(window.panel.locator(".welcome")).to_be_visible()
    expect(window.panel.locator(".chip")).to_have_text("item.py")
    window.send("Which root?")
    expect(window.panel.locator(".answer")).to_have_text("One.")
    expect(window.panel.locator(".totals")).to_be_visible()
    assert str(window.root / "second") in window.model.requests[-1].text
    window.open("first/shop/report.py")

    window.server.crash_agent()
    expect(window.status).not_to_contain_text("context")
    expect(window.status).to_contain_text("context")

    window.input.press_sequentially("@only")
    expect(window.panel.get_by_role("option", selected=True)).to_contain_text("@only_here.py")
    window.press("Tab", "Enter")
    expect(window.panel.locator(".answer")).to_have_text(["One.", "Two."])
