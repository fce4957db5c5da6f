"""What a user, or another agent, does to the repository."""

from tests.support.files import git

CART_TEST = {
    "test_cart.py": """\
        import unittest

        from shop.cart import Cart


        class Totals(unittest.TestCase):
            def test_an_empty_cart(self):
                self.assertEqual(Cart().total(), 0)
    """
}


def change(root, path, old, new):
    data = (root / path).read_bytes()
    assert old.encode() in data
    (root / path).write_bytes(data.replace(old.encode(), new.encode()))


def break_a_caller(root):
    """The error is in shop/report.py, which is not touched."""
    change(root, "shop/cart.py", "def item_count", "def count")


def commit_all(root, message="Change", *flags):
    git(root, "add", "-A")
    git(root, "commit", "-qm", message, *flags)


def everything(root):
    """With git's own files."""
    return {file: file.read_bytes() for file in root.rglob("*") if file.is_file()}
