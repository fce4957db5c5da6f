"""Text as the words that it is searched by, the same for code and for a task."""

import re
from functools import lru_cache

IDENTIFIER = re.compile(r"[^\W\d]\w+")

_LONGEST_IDENTIFIER = 64
_PART = re.compile(r"[A-Z]{2,}(?![a-z])|[A-Z]?[^\W\dA-Z_]+")
_ENDING = re.compile(
    r"(?<=...)(?:ations?|ating|at(?:e[sdr]?|ors?|ers)|ions?|ings?|ies|ied|ers?|e[sd]?|y|(?<!s)s)$"
)
_FILLERS = frozenset(
    """about after all also am an and any are as at be because been before being but by can could def did do
    does doesn don each else for from had has have here how if in into is it its just like may me more my no
    not of on one only or other our out please return self should so some such than that the their them then
    there these they this those to too us very was we were what when where which while who why will with
    would you your""".split()  # noqa: SIM905
)


@lru_cache(maxsize=2**16)
def words_of(identifier: str) -> tuple[str, ...]:
    """Its parts as stems, then the whole of a compound: `itemCounts` gives item, count, itemcounts."""
    identifier = identifier.rstrip("(")
    if not 1 < len(identifier) <= _LONGEST_IDENTIFIER or identifier[0].isdigit():
        return ()
    parts = [part.lower() for part in _PART.findall(identifier)]
    stems = [_stem(part) for part in parts if len(part) > 1 and part not in _FILLERS]
    whole = identifier.replace("_", "").lower()
    return tuple(dict.fromkeys(stems if parts == [whole] or not whole else [*stems, whole]))


@lru_cache(maxsize=2**15)
def _stem(word: str) -> str:
    return _ENDING.sub("", word)


def words_in(text: str) -> list[str]:
    return [word for identifier in IDENTIFIER.findall(text) for word in words_of(identifier)]
