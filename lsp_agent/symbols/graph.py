"""Which files lean on which. An edge is a name that one file imports or uses and another provides."""

from collections import defaultdict
from collections.abc import Mapping

from lsp_agent.symbols.corpus import Corpus
from lsp_agent.symbols.paths import module_name
from lsp_agent.symbols.signals import Scores, rarity

_MOST_PROVIDERS = 5  # a name that more files provide does not say which is meant


def dependencies(corpus: Corpus, seeds: Mapping[str, float]) -> Scores:
    """What the seeds lean on. Each shares out its weight, most of it to what few others use."""
    scores = defaultdict[str, float](float)
    for seed, weight in seeds.items():
        record = corpus.records[seed]
        edges = defaultdict[str, float](float)
        for name in dict.fromkeys([*record.imports.split(), *record.uses.split()]):
            providers = corpus.having("exports", name) or corpus.having("module", name)
            if 0 < len(providers) <= _MOST_PROVIDERS:
                strength = rarity(corpus, corpus.count("uses", name) + corpus.count("imports", name)) / len(
                    providers
                )
                for path in providers:
                    edges[path] += strength
        _share(scores, edges, seed, weight)
    return scores


def dependents(corpus: Corpus, seeds: Mapping[str, float]) -> Scores:
    """What leans on the seeds."""
    scores = defaultdict[str, float](float)
    for seed, weight in seeds.items():
        edges = defaultdict[str, float](float)
        for name, providers in _provided(corpus, seed).items():
            users = {*corpus.having("uses", name), *corpus.having("imports", name)}
            for path in users:
                edges[path] += rarity(corpus, len(users)) / providers
        _share(scores, edges, seed, weight)
    return scores


def centrality(corpus: Corpus, path: str) -> float:
    """How much the other files lean on this one."""
    total = 0.0
    for name, providers in _provided(corpus, path).items():
        # A plain word, such as `date`, is as likely to come from a library.
        is_plain = name.isalpha() and name.islower()
        users = corpus.count("imports", name) + (0 if is_plain else corpus.count("uses", name))
        total += users / (providers + is_plain) ** 2
    return total


def _provided(corpus: Corpus, path: str) -> dict[str, int]:
    """The names that others know the file by, each with the number of files that provide it."""
    names = [module_name(path), *corpus.records[path].exports.split()]
    counts = {name: corpus.count("exports", name) + corpus.count("module", name) for name in names}
    return {name: count for name, count in counts.items() if count <= _MOST_PROVIDERS}


def _share(scores: Scores, edges: Scores, seed: str, weight: float) -> None:
    edges.pop(seed, None)
    strongest = max(edges.values(), default=0)
    for path, strength in edges.items():
        scores[path] += weight * strength / strongest
