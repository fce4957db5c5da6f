"""Projects on disk."""

import subprocess
from textwrap import dedent

from lsp_agent.workspace.snapshot import Snapshot
from lsp_agent.workspace.tree import Tree
from tests.support.environment import program

CART = """\
from shop.item import Item


class Cart:
    def __init__(self) -> None:
        self.items: list[Item] = []

    def add(self, item: Item) -> None:
        self.items.append(item)

    def item_count(self) -> int:
        return str(sum(item.quantity for item in self.items))

    def total(self) -> int:
        return sum(item.price * item.quantity for item in self.items)
"""
BROKEN = "return str(sum(item.quantity for item in self.items))"
MENDED = "return sum(item.quantity for item in self.items)"
SHOP = {
    "shop/__init__.py": "",
    "shop/item.py": """\
from dataclasses import dataclass


@dataclass(frozen=True)
class Item:
    name: str
    price: int
    quantity: int = 1
""",
    "shop/cart.py": CART,
    "shop/report.py": """\
from shop.cart import Cart


def half_full(cart: Cart) -> bool:
    return cart.item_count() > 5
""",
}


def write(root, files):
    for path, content in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_bytes(content if isinstance(content, bytes) else dedent(content).encode())


def contents(root):
    files = (file for file in root.rglob("*") if file.is_file() and ".git" not in file.parts)
    return {file.relative_to(root).as_posix(): file.read_bytes() for file in files}


def snapshot_of(root, buffers=None):
    return Snapshot(Tree(root), buffers or {})


def drafting(snapshot, texts):
    """The snapshot with these texts in its draft. None deletes."""
    return snapshot.with_texts(texts)


def git(root, *arguments, stdin=None):
    identity = ("-c", "user.name=Test", "-c", "user.email=test@example.com")
    done = subprocess.run(
        [program("git"), *identity, *arguments], cwd=root, input=stdin, capture_output=True, check=False
    )
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout


def skill_file(name, description="Use it now.", body="Do the thing.", **fields):
    extra = "".join(f"{key.replace('_', '-')}: {value}\n" for key, value in fields.items())
    return f"---\nname: {name}\ndescription: {description}\n{extra}---\n{body}\n"
