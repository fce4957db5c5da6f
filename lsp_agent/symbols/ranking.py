"""Which files matter for a task: a weighted sum of signals, each of which runs from 0 to 1.

Cheap signals score every file. The best files are then looked at more closely, which can only raise them.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cache

from lsp_agent.symbols import graph, signals
from lsp_agent.symbols.clues import Clues, read_clues
from lsp_agent.symbols.corpus import Corpus
from lsp_agent.symbols.inspection import Inspection, inspect
from lsp_agent.symbols.paths import is_secondary
from lsp_agent.symbols.results import RankedFile
from lsp_agent.symbols.signals import Scores, best

# benchmarks/localisation.py measures the effect of these, but for the open files.
_TEXT = 1.8
_TITLE = 2.0
_PATH_WORDS = 1.3
_DEFINED_NAMES = 1.0
_NAMED_PATHS = 3.0
_NAMED_MODULES = 0.5
_STACK_FRAMES = 2.5
_SECTIONS = 2.6
_QUALIFIED_NAMES = 1.2
_USED_BY_THE_BEST = 1.0
_OPEN = 3.0
_NEXT_TO_OPEN = 0.6
_SECONDARY_SHARE = 0.4

_INSPECTED = 30
_SEEDS = 5


def rank(corpus: Corpus, query: str, open_paths: Sequence[str], limit: int) -> list[RankedFile]:
    clues = read_clues(query)
    words = signals.telling_words(corpus, clues.words)
    opened = {path: 1.0 for path in sorted(open_paths) if path in corpus.records}

    @cache
    def inspected(path: str) -> Inspection:
        return inspect(corpus, path, words, clues.names)

    evidence = _evidence(corpus, clues, words, opened)
    # What the user points at counts in full, even if it is a test.
    pointed_at = _sum((_NAMED_PATHS, _capped(signals.by_paths(corpus, clues.paths))), (_OPEN, opened))
    scores = _sum((1, _discounted(corpus, evidence)), (1, pointed_at))
    if words:
        leaders = best(scores, _INSPECTED)
        seeds = {path: 1 / place for place, path in enumerate(leaders[:_SEEDS], 1)}
        used = graph.dependencies(corpus, seeds)
        closer = _sum(
            (_SECTIONS, _scaled({path: inspected(path).section_fit for path in leaders})),
            (_QUALIFIED_NAMES, _scaled({path: inspected(path).name_fit for path in leaders})),
            (_USED_BY_THE_BEST, _scaled(used)),
        )
        scores = _sum((1, scores), (1, _discounted(corpus, closer)))
    paths = best(scores, limit)
    if len(paths) < limit:
        rest = {path: graph.centrality(corpus, path) for path in corpus.records if path not in scores}
        paths += best(_discounted(corpus, rest), limit - len(paths))
    return [RankedFile(path, inspected(path).symbols) for path in paths]


def _evidence(corpus: Corpus, clues: Clues, words: Scores, opened: Scores) -> Scores:
    return _sum(
        (_TEXT, _scaled(signals.by_text(corpus, words))),
        (_TITLE, _scaled(signals.by_text(corpus, signals.telling_words(corpus, clues.title_words)))),
        (_PATH_WORDS, _scaled(signals.by_path_words(corpus, clues))),
        (_DEFINED_NAMES, _scaled(signals.by_definitions(corpus, clues))),
        (_NAMED_MODULES, _capped(signals.by_modules(corpus, clues))),
        (_STACK_FRAMES, _capped(signals.by_paths(corpus, clues.frames))),
        (_NEXT_TO_OPEN, _scaled(graph.dependencies(corpus, opened))),
        (_NEXT_TO_OPEN, _scaled(graph.dependents(corpus, opened))),
    )


def _discounted(corpus: Corpus, scores: Scores) -> Scores:
    return {
        path: score * _SECONDARY_SHARE if is_secondary(path) or corpus.records[path].is_generated else score
        for path, score in scores.items()
    }


def _scaled(scores: Scores) -> Scores:
    highest = max(scores.values(), default=0) or 1
    return {path: score / highest for path, score in scores.items()}


def _capped(scores: Scores) -> Scores:
    return {path: min(score, 1) for path, score in scores.items()}


def _sum(*terms: tuple[float, Mapping[str, float]]) -> Scores:
    total = defaultdict[str, float](float)
    for weight, scores in terms:
        for path, score in scores.items():
            total[path] += weight * score
    return total
