"""A package with its own tests, small enough for the evaluation to run on in a second."""

from benchmarks.evaluation.subjects import Subject
from tests.support.environment import program
from tests.support.files import write

TAX = "def taxed(cents: int) -> int:\n    return cents + cents // 5\n"
CART = "from till.tax import taxed\n\n\ndef total(cents: int) -> int:\n    return taxed(cents)\n"
# The tests never call it, so a fault in it must not be admitted.
UNTESTED = "from till.tax import taxed\n\n\ndef tip(cents: int) -> int:\n    return taxed(cents)\n"
TESTS = "from till.cart import total\n\n\ndef test_the_hidden_total():\n    assert total(100) == 120\n"


def tiny_release(root):
    program("bwrap")
    sources = {
        "__init__.py": "",
        "tax.py": TAX,
        "cart.py": CART,
        "tip.py": UNTESTED,
        "tests/test_it.py": TESTS,
    }
    root.mkdir()
    write(root, {f"till/{name}": text for name, text in sources.items()})
    return Subject(root, "till", "till/tests")
