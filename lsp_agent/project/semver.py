"""npm's version ranges."""

import operator
import re

_PLAIN_VERSION = re.compile(r"v?(\d+)\.(\d+)\.(\d+)(?:\+[\w.-]+)?")
_COMPARATOR = re.compile(r"([<>]=?|[=^~]?)v?((?:(?:\d+|[xX*])\.?){1,3})(-[\w.-]+)?")
_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


def in_range(version: str, wanted: str) -> bool:
    """Whether a version is known to lie in a range. A tag, a path or an address is no range."""
    plain = _PLAIN_VERSION.fullmatch(version)
    if plain is None:  # a pre-release
        return wanted.lstrip("^~>=v") == version
    numbers = tuple(map(int, plain.groups()))
    wanted = re.sub(r"(\S+) - (\S+)", r">=\1 <=\2", wanted)
    wanted = re.sub(r"([<>=^~])\s+", r"\1", wanted)
    return any(all(_holds(numbers, each) for each in choice.split()) for choice in wanted.split("||"))


def _holds(version: tuple[int, ...], comparator: str) -> bool:
    found = _COMPARATOR.fullmatch(comparator)
    if found is None:
        return False
    sign, written, pre_release = found.groups()
    named = tuple(int(number) for number in re.findall(r"\d+", re.split("[xX*]", written)[0]))
    start = version[: len(named)]
    if pre_release and start == named:  # a release comes after its pre-releases
        return sign in (">", ">=", "^", "~")
    if sign in _ORDERS:
        return bool(_ORDERS[sign](start, named))
    fixed = len(named)
    if sign == "~":
        fixed = min(fixed, 2)
    elif sign == "^":
        fixed = next((place for place, number in enumerate(named, 1) if number), fixed)
    return start >= named and version[:fixed] == named[:fixed]
