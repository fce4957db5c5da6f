"""Which names of a changed file its unchecked users are searched for."""

import pytest

from lsp_agent.checkers.verdict.usages import altered_names
from lsp_agent.core.draft import Change

CLASS = "class Cart:\n    size: int\n\n    def __init__(self): ...\n    def add(self):\n        pass\n"
SETS = CLASS.replace("pass", "self.items: list[int] = []")
DEFAULT = "function build() {\n  return 1;\n}\n\nexport default build;\n"


@pytest.mark.parametrize(
    ("path", "before", "after", "names"),
    [
        ("a.py", CLASS, CLASS.replace("pass", "print()"), set()),
        ("a.py", CLASS, CLASS + "\n\ndef more(): ...\n", set()),
        ("a.py", CLASS, CLASS.replace("add(self", "add(self, n"), {"add"}),
        ("a.py", CLASS, CLASS.replace("__(self", "__(self, n"), {"Cart"}),
        ("a.py", CLASS, CLASS.replace("int\n", "int\n    name: str\n"), {"Cart"}),
        ("shop/__init__.py", "from .cart import Cart, Item\n", "from .cart import Cart\n", {"Item"}),
        ("a.py", SETS, SETS.replace("self.items", "self.things"), {"items"}),
        ("make.ts", DEFAULT, DEFAULT.replace("()", "(n)"), {"build", "make"}),
        ("make.ts", DEFAULT, DEFAULT.replace("1", "2"), set()),
        ("shop/__init__.py", "", None, {"shop"}),
        ("a.ts", "export { a, b } from './c';\n", "export { a } from './c';\n", {"b"}),
        ("a.ts", "export type T =\n  | 1\n  | 2;\n", "export type T =\n  | 1;\n", {"T"}),
        ("a.ts", "interface I {\n  n: 1;\n}\n", "interface I {\n  n: 2;\n}\n", {"I", "n"}),
    ],
)
def test_only_what_others_rely_on_counts(path, before, after, names):
    assert altered_names([Change(path, before, after)]) == names
