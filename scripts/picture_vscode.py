"""Makes docs/vscode.png: a fix under review in real VS Code, with the scripted model.

Run `python -m scripts.picture_vscode` after `.ci/install` and `make vsix`.
"""

import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

from scripts.picture_scene import BROKEN, FIX, PROJECT
from tests.support.environment import REPOSITORY
from tests.support.files import write
from tests.vscode.code_server import EXTENSION
from tests.vscode.window import Window, expect, open_window


def show_a_fix(window: Window) -> None:
    window.model.script(*FIX)
    window.button("Set API Key").click()
    window.enter_key()
    window.open("shop/cart.py")
    window.code_action(BROKEN, "Fix all in this file")
    expect(window.controls).to_contain_text("verified")
    expect(window.line("if coupon is None")).to_be_visible()
    expect(window.panel.locator(".totals")).to_be_visible()


def main() -> None:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch, sync_playwright() as driver:
        home, root = Path(scratch).resolve() / "home", Path(scratch).resolve() / "shop"
        write(root, PROJECT)
        with open_window(driver, home, root, EXTENSION / "lsp-agent.vsix") as window:
            window.page.set_viewport_size({"width": 1180, "height": 850})
            window.resize_side_bar(380)
            show_a_fix(window)
            expect(window.page.locator(".statusbar")).not_to_contain_text("Activating")
            window.page.mouse.move(900, 600)
            window.page.screenshot(path=REPOSITORY / "docs/vscode.png")


if __name__ == "__main__":
    main()
