"""The evidence that a file matters to a task. Each function scores the files that it knows something of.

A file's score is summed in the order of the task's clues, never in that of the index, so that the same tree
gives the same numbers to the last bit.
"""

import heapq
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TypeAlias

from lsp_agent.symbols.clues import Clues
from lsp_agent.symbols.corpus import Corpus
from lsp_agent.symbols.paths import module_name, module_parts

Scores: TypeAlias = dict[str, float]

_SATURATION = 6  # BM25's k1, high because code repeats what it is about
_LENGTH_EFFECT = 0.6  # and its b
_MAX_WORDS = 100


def rarity(corpus: Corpus, files: int) -> float:
    return math.log(1 + (len(corpus.records) + 1) / (files + 0.5))


def telling_words(corpus: Corpus, words: Mapping[str, float]) -> Scores:
    """The words that say most, each weighted by how rare it is here."""
    counts = {word: corpus.count("words", word) for word in words}
    weights = {word: words[word] * rarity(corpus, files) for word, files in counts.items() if files}
    return {word: weights[word] for word in best(weights, _MAX_WORDS)}


def by_text(corpus: Corpus, words: Scores) -> Scores:
    """BM25."""
    per_word = _SATURATION * _LENGTH_EFFECT / corpus.mean_length
    fixed = _SATURATION * (1 - _LENGTH_EFFECT)
    damping = {path: fixed + per_word * record.length for path, record in corpus.records.items()}
    scores = defaultdict[str, float](float)
    for word, weight in words.items():
        for path, count in corpus.occurrences(word).items():
            scores[path] += weight * count / (count + damping[path])
    return scores


def by_path_words(corpus: Corpus, clues: Clues) -> Scores:
    scores = defaultdict[str, float](float)
    for word, weight in clues.words.items():
        paths = corpus.having("path_words", word)
        _add(scores, paths, weight * rarity(corpus, len(paths)))
    return scores


def by_definitions(corpus: Corpus, clues: Clues) -> Scores:
    """The files that define the names in the task. A name that many define, or many use, says less."""
    scores = defaultdict[str, float](float)
    for name, weight in clues.names.items():
        if paths := corpus.having("names", name):
            users = corpus.count("uses", name)
            _add(scores, paths, weight * rarity(corpus, users + len(paths)) / len(paths))
    return {path: math.sqrt(score) for path, score in scores.items()}


def by_paths(corpus: Corpus, paths: Mapping[tuple[str, ...], float]) -> Scores:
    """A path may be longer than ours, as in a trace from an installed copy, or only our path's end."""
    scores = defaultdict[str, float](float)
    for parts, weight in paths.items():
        found = _longest_endings(parts, corpus.having("module", module_name("/".join(parts))), _segments)
        _add(scores, found, weight / max(1, len(found)))
    return scores


def by_modules(corpus: Corpus, clues: Clues) -> Scores:
    """`shop.cart.Cart.total` names the module `shop.cart`, and a class that has that member."""
    scores = defaultdict[str, float](float)
    for parts in clues.dotted:
        for end in range(len(parts), 1, -1):
            if found := _longest_endings(parts[:end], corpus.having("module", parts[end - 1]), module_parts):
                _add(scores, found, 1 / len(found))
                break
        found = sorted({*corpus.having("names", parts[-2])} & {*corpus.having("names", parts[-1])})
        _add(scores, found, 1 / max(1, len(found)))
    return scores


def best(scores: Mapping[str, float], count: int) -> list[str]:
    return heapq.nsmallest(count, scores, key=lambda key: (-scores[key], key))


def _add(scores: Scores, paths: Iterable[str], amount: float) -> None:
    for path in paths:
        scores[path] += amount


def _segments(path: str) -> list[str]:
    return path.split("/")


def _longest_endings(parts: Sequence[str], paths: list[str], split: Callable[[str], list[str]]) -> list[str]:
    """The paths that end most like `parts`. A bare name matches only if one of the two has no more."""
    shared: dict[str, int] = {}
    for path in paths:
        same = [ours == theirs for ours, theirs in zip(reversed(split(path)), reversed(parts), strict=False)]
        length = [*same, False].index(False)
        if length >= min(2, len(same)):
            shared[path] = length
    longest = max(shared.values(), default=0)
    return [path for path, length in shared.items() if length == longest]
