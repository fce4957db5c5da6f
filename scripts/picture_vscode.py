"""Makes docs/vscode.png: a fix under review in real VS Code, with the scripted model.

Run `python -m scripts.picture_vscode` after `.ci/install` and `make vsix`.
"""

import tempfile
from pathlib import Path

from tests.support.environment import REPOSITORY
from tests.support.files import write
from tests.support.model_server import call, calls, say
from tests.vscode.code_server import EXTENSION
from tests.vscode.window import Window, expect, open_window

PROJECT = {
    "AGENTS.md": "Prices are whole cents.\n",
    "shop/__init__.py": "",
    "shop/coupons.py": """\
        from dataclasses import dataclass


        @dataclass(frozen=True)
        class Coupon:
            percent: int


        def find_coupon(code: str) -> Coupon | None:
            return {"WELCOME": Coupon(10)}.get(code)
        """,
    "shop/checkout.py": """\
        from shop.coupons import find_coupon


        def discount(cents: int, code: str) -> int:
            \"\"\"What a coupon takes off the price.\"\"\"
            coupon = find_coupon(code)
            return cents * coupon.percent / 100


        def amount_due(prices: list[int], code: str) -> int:
            subtotal = sum(prices)
            return subtotal - discount(subtotal, code)
        """,
}
BROKEN = "return cents * coupon.percent / 100"
GUARDED = "if coupon is None:\n        return 0\n    return cents * coupon.percent // 100"
SUMMARY = "An unknown code now gives no discount, and `//` keeps the result in whole cents."


def show_a_fix(window: Window) -> None:
    window.model.script(
        calls(say("`find_coupon` returns `None` for an unknown code."), call("read", path="shop/coupons.py")),
        call("edit", edits=[{"path": "shop/checkout.py", "old": BROKEN, "new": GUARDED}], done=SUMMARY),
    )
    window.button("Set API Key").click()
    window.enter_key()
    window.open("shop/checkout.py")
    window.code_action(BROKEN, "Fix all in this file")
    expect(window.threads).to_contain_text("verified")
    expect(window.panel.locator(".totals")).to_be_visible()


def main() -> None:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        home, root = Path(scratch).resolve() / "home", Path(scratch).resolve() / "shop"
        write(root, PROJECT)
        with open_window(home, root, EXTENSION / "lsp-agent.vsix") as window:
            window.page.set_viewport_size({"width": 1180, "height": 790})
            window.resize_side_bar(380)
            show_a_fix(window)
            expect(window.page.locator(".statusbar")).not_to_contain_text("Activating")
            window.page.mouse.move(900, 600)
            window.page.screenshot(path=REPOSITORY / "docs/vscode.png")


if __name__ == "__main__":
    main()
