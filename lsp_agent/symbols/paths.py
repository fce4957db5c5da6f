"""What a path says about its file."""

import re
from functools import lru_cache

_PACKAGE_FILES = frozenset({"__init__", "index", "mod", "init"})
_TEST = re.compile(
    r"(?:^|/)(?:tests?|\w+[_-]tests|testing|specs?|__tests__|testdata|fixtures|e2e)/"
    r"|(?:^|/)(?:test_[^/]*|tests?|conftest)\.\w+$|(?:[._-](?:tests?|spec)|[a-z]Tests?)\.\w+$"
)
_ASIDE = re.compile(
    r"(?:^|/)(?:docs?|examples?|samples?|tutorials?|bench(?:marks?)?|_?vendor(?:ed)?|third_?party|extern(?:als?)?)/"
)


def module_parts(path: str) -> list[str]:
    """What the file is imported as: `shop/cart/__init__.py` gives shop, cart."""
    *folders, name = path.split("/")
    stem = name.partition(".")[0]
    return folders if folders and stem in _PACKAGE_FILES else [*folders, stem]


def module_name(path: str) -> str:
    return module_parts(path)[-1]


def is_test(path: str) -> bool:
    return bool(_TEST.search(path))


@lru_cache(maxsize=2**17)
def is_secondary(path: str) -> bool:
    """A test, documentation, an example, or someone else's code."""
    return bool(_TEST.search(path) or _ASIDE.search(path))
