"""A closer look at one file: which of its definitions a task is about, and how well they fit it."""

import heapq
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import chain
from math import fsum

from lsp_agent.symbols.corpus import Corpus
from lsp_agent.symbols.results import Symbol, symbol
from lsp_agent.symbols.tags import VALUE_KINDS
from lsp_agent.symbols.words import words_of

MAX_SYMBOLS = 24

_SECTIONS_COUNTED = 3
_USUAL_SECTION_WORDS = 150
_NAMED_WEIGHT = 4.0


@dataclass(frozen=True)
class Inspection:
    section_fit: float  # the task's words close together, which says more than the same words far apart
    name_fit: float  # the task's words in one qualified name
    symbols: tuple[Symbol, ...]


def inspect(corpus: Corpus, path: str, words: Mapping[str, float], named: Mapping[str, float]) -> Inspection:
    record = corpus.records[path]
    names = record.names.splitlines()
    entries = record.entries()
    wanted = frozenset(words)
    weight = words.__getitem__
    # Sets have no fixed order, and `fsum` does not depend on one.
    sections = [
        fsum(map(weight, wanted.intersection(section))) / (1 + len(section) / _USUAL_SECTION_WORDS)
        for section in (entry.words.split() for entry in entries)
    ]
    name_fits = [
        fsum(map(weight, wanted.intersection(chain.from_iterable(map(words_of, parts)))))
        for parts in (entry.qualified_name.split(".") for entry in entries)
    ]

    def precedence(number: int) -> tuple[float, bool, bool, int]:
        name, entry = names[number], entries[number]
        fit = sections[number] + name_fits[number] + _NAMED_WEIGHT * named.get(name, 0)
        is_minor = entry.kind in VALUE_KINDS or name.startswith("_")
        return -fit, is_minor, entry.kind == "method", -corpus.count("imports", name)

    chosen = heapq.nsmallest(MAX_SYMBOLS, range(len(entries)), key=precedence)
    return Inspection(
        sum(heapq.nlargest(_SECTIONS_COUNTED, sections)),
        max(name_fits, default=0),
        tuple(symbol(path, names[number], entries[number]) for number in chosen),
    )
