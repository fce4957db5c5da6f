"""The task that every agent gets: a git repository of five files, with one type error."""

import shutil
import subprocess
from collections.abc import Mapping
from pathlib import Path

from tests.support.files import BROKEN, CART, MENDED, SHOP, git, write

TARGET, LINE = "shop/cart.py", 12
OLD, NEW = f"        {BROKEN}", f"        {MENDED}"
PROMPT = f"Fix the type error in {TARGET} line {LINE}"
CHECK = f"mypy {TARGET}"
DONE = "Fixed: item_count now returns an int."
FILES = {path: text for path, text in SHOP.items() if path != "shop/report.py"} | {
    ".gitignore": "__pycache__/\n.mypy_cache/\n.aider*\n",
    "AGENTS.md": """\
# Shop

A small shopping-cart library.

- Python 3.11, standard library only.
- Every function has type annotations.
- Check types with `mypy <file>` after each edit.
- Prices are integer cents, never floats.
- Keep changes minimal; do not reformat unrelated code.
- Do not add dependencies.
""",
}


def create(root: Path, variables: Mapping[str, str]) -> None:
    """Afresh, and with mypy's cache warm, as a developer would have it."""
    shutil.rmtree(root, ignore_errors=True)
    write(root, FILES)
    for command in (
        "init -q",
        "config user.name Dev",
        "config user.email dev@example.com",
        "add .",
        "commit -qm A",
    ):
        git(root, *command.split())
    assert subprocess.run(CHECK.split(), cwd=root, env=variables, capture_output=True).returncode == 1


def is_fixed(root: Path) -> bool:
    return (root / TARGET).read_text() == CART.replace(BROKEN, MENDED)
