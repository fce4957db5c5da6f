"""All the tests share one window, as opening it takes longer than any of them."""

import pytest

from tests.support.environment import program
from tests.support.files import SHOP, contents, write
from tests.vscode.code_server import package
from tests.vscode.window import expect, open_window


@pytest.fixture(scope="package")
def shared_window(tmp_path_factory):
    for name in ("code-server", "chromium"):
        program(name)
    root = tmp_path_factory.mktemp("project").resolve()
    write(root, SHOP)
    with open_window(tmp_path_factory.mktemp("vscode"), root, package()) as window:
        window.button("Set API Key").click()
        window.enter_key()
        yield window


@pytest.fixture
def window(shared_window, tmp_path):
    window = shared_window
    window.model.requests.clear()
    window.open("shop/cart.py")
    yield window
    window.page.screenshot(path=tmp_path / "last.png")
    _tidy(window)
    assert not window.model.violations
    assert not window.model.unused


def _tidy(window):
    window.press("Escape")
    if window.button("Reject All").count():
        window.button("Reject All").click()
        expect(window.button("Reject All")).to_have_count(0)
    if window.toasts.count():
        window.run("Notifications: Clear All Notifications")
    while tabs := window.editor.locator(".tab").count():
        window.run("View: Revert and Close Editor")
        expect(window.editor.locator(".tab")).to_have_count(tabs - 1)
    for path in contents(window.root).keys() - SHOP.keys():
        (window.root / path).unlink()
    write(window.root, SHOP)
    window.page.get_by_role("button", name="New Session").click()
    expect(window.status).to_have_text("Agent")
    window.input.fill("")
