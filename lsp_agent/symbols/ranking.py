"""Which files matter for a task."""

import math
from collections import Counter
from collections.abc import Sequence

from lsp_agent.symbols.corpus import Corpus
from lsp_agent.symbols.results import RankedFile, symbol
from lsp_agent.symbols.words import words_in


def rank(corpus: Corpus, query: str, open_paths: Sequence[str], limit: int) -> list[RankedFile]:
    scores = {path: float(path in open_paths) for path in corpus.records}
    for word in Counter(words_in(query)):
        counts = corpus.occurrences(word)
        for path, count in counts.items():
            scores[path] += math.log(1 + len(scores) / len(counts)) * count / (count + 1.5)
    ranked = []
    for path in sorted(scores, key=lambda path: (-scores[path], path))[:limit]:
        record = corpus.records[path]
        entries = zip(record.names.splitlines(), record.entries(), strict=True)
        ranked.append(RankedFile(path, tuple(symbol(path, name, entry) for name, entry in entries)))
    return ranked
