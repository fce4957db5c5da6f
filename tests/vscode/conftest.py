"""Nearly all the tests share one window, as opening it takes longer than any of them."""

import pytest
from playwright.sync_api import sync_playwright

from tests.support.environment import program
from tests.support.files import SHOP, contents, write
from tests.vscode.code_server import package
from tests.vscode.window import expect, open_window

FIRST_FAILURE = pytest.StashKey[str]()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.failed:
        item.session.stash.setdefault(FIRST_FAILURE, item.name)
    return report


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    """A failure leaves the window in any state, and each later test would wait a minute to fail too."""
    if failed := item.session.stash.get(FIRST_FAILURE, None):
        pytest.skip(f"{failed} has failed")


@pytest.fixture(scope="package")
def vsix():
    for name in ("code-server", "chromium"):
        program(name)
    return package()


@pytest.fixture(scope="package")
def driver(vsix):
    with sync_playwright() as playwright:
        yield playwright


@pytest.fixture(scope="package")
def shared_window(tmp_path_factory, driver, vsix):
    root = tmp_path_factory.mktemp("project").resolve()
    write(root, SHOP)
    with open_window(driver, tmp_path_factory.mktemp("vscode"), root, vsix) as window:
        window.button("Set API Key").click()
        window.enter_key()
        yield window


@pytest.fixture
def window(shared_window, tmp_path, request):
    window = shared_window
    window.model.requests.clear()
    window.open("shop/cart.py")
    yield window
    window.page.screenshot(path=tmp_path / "last.png")
    if FIRST_FAILURE not in request.session.stash:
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
    expect(window.tree).to_have_count(0)
    window.page.get_by_role("button", name="New Session").click()
    expect(window.status).to_have_text("Agent")
    window.input.fill("")
