"""Plain BM25 over paths and texts, to measure the symbol map against. It shares no code with the product."""

import math
import re
from collections import Counter
from collections.abc import Mapping
from functools import lru_cache

K1, B = 1.2, 0.75
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")


@lru_cache(maxsize=2**13)
def words(text: str) -> Counter[str]:
    """`itemCount` and `item_count` are two words each."""
    return Counter(map(str.lower, _WORD.findall(text)))


def rank(texts: Mapping[str, str], query: str) -> list[str]:
    files = {path: words(f"{path}\n{text}") for path, text in texts.items()}
    lengths = {path: counts.total() for path, counts in files.items()}
    mean = sum(lengths.values()) / max(1, len(files))
    scores = dict.fromkeys(sorted(files), 0.0)
    for word, times in words(query).items():
        having = {path: counts[word] for path, counts in files.items() if word in counts}
        rarity = math.log(1 + (len(files) - len(having) + 0.5) / (len(having) + 0.5))
        for path, count in having.items():
            scores[path] += (
                times * rarity * count * (K1 + 1) / (count + K1 * (1 - B + B * lengths[path] / mean))
            )
    return sorted(scores, key=lambda path: -scores[path])
