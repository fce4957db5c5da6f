"""What the tests of each editor have the model do, for questions, tests and plans."""

from tests.support.files import BROKEN, MENDED
from tests.support.model_server import call
from tests.support.scenario import edit

PLAN = """\
# Count items
## Success criteria
- It type-checks.
## Steps
1. Mend item_count.
## Files
- `shop/cart.py`
"""
PLAN_FILE = ".lsp-agent/plans/count-items.md"
WHICH = call("ask", question="Which colour?", options=["Red", "Blue"])
# Its test fails on a draft that counts nothing, and on no other.
TESTED_PROJECT = {
    ".lsp-agent/config.toml": '[tests]\ncommand = "sh check.sh"\n',
    "check.sh": """\
        if grep -q 'return 0' shop/cart.py; then
            echo 'FAILED test_cart.py::test_count - assert 0 == 3'
            echo '1 failed in 0.01s'
            exit 1
        fi
        echo '1 passed in 0.01s'
    """,
}


def counting(old, new):
    return edit("shop/cart.py", old, new, done="It gives a number.")


def on_the_real_tree(command):
    """This is asked for every time."""
    return call("shell", command=command, real_tree=True)


FINDING = "shop/cart.py:12: an empty cart counts as one"  # on a line that has a type error too


# The dependency is a folder, so npm needs no registry.
NPM_PROJECT = {
    ".gitignore": "node_modules\n",
    ".npmrc": "offline=true\naudit=false\nupdate-notifier=false\ninstall-links=true\n",
    "package.json": '{"name": "shop", "dependencies": {}}\n',
    "package-lock.json": '{"name": "shop", "lockfileVersion": 3, "packages": {}}\n',
    "vendor/pad/package.json": '{"name": "pad", "version": "1.0.0"}\n',
}
ADD_PAD = edit("package.json", "{}", '{"pad": "file:vendor/pad"}', done="Added.")


# The suite is found with no setting. It runs two of the three lines that HALF_TESTED changes.
UNIT_TESTS = {
    "test_cart.py": """\
        import unittest

        from shop.cart import Cart


        class Counting(unittest.TestCase):
            def test_an_empty_cart(self):
                self.assertEqual(int(Cart().item_count()), 0)
    """
}
HALF_TESTED = edit(
    "shop/cart.py", BROKEN, f"if self.items:\n            {MENDED}\n        return 0", "Mended."
)
ADDS_A_TEST = edit(
    "test_full.py",
    "",
    "import unittest\n\nfrom shop.cart import Cart\nfrom shop.item import Item\n\n\n"
    "class Full(unittest.TestCase):\n    def test_one(self):\n        cart = Cart()\n"
    '        cart.add(Item("tea", 3))\n        self.assertEqual(cart.item_count(), 1)\n',
    "Added.",
)
