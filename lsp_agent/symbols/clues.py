"""What the text of a task gives away: its words, and the names, paths and stack frames in it."""

import math
import re
from collections import Counter
from dataclasses import dataclass

from lsp_agent.symbols.languages import language_of
from lsp_agent.symbols.words import IDENTIFIER, words_in

_LONGEST_TASK = 20_000
_LONGEST_TITLE = 200
_TITLE_WEIGHT = 3.0
_PLAIN_NAME_WEIGHT = 0.25
_FRAME_DECAY = 0.6

_PATH = re.compile(r"(?<![\w./\\-])[\w./\\-]+\.[a-z]{1,4}\b")
_DOTTED = re.compile(r"\b[^\W\d]\w*(?:(?:\.|::)[^\W\d]\w*)+")
_QUOTED = re.compile(r"(?<!`)`{1,2}([^`\n]+)`")
_AS_CODE = re.compile(r"[.@](\w+)|\b(\w+)\(")
_LINE_NUMBER = re.compile(r'", line \d|:\d|\(\d| in \w')
_INNERMOST_LAST = re.compile(r'most recent call last|", line \d|-> \d')


@dataclass(frozen=True)
class Clues:
    """Each with its weight."""

    words: dict[str, float]
    title_words: dict[str, float]
    names: dict[str, float]
    paths: dict[tuple[str, ...], float]  # split at slashes
    frames: dict[tuple[str, ...], float]  # paths with a line number. The innermost weighs most.
    dotted: list[list[str]]  # `shop.cart.Cart`, split at the dots


def read_clues(task: str) -> Clues:
    if len(task) > _LONGEST_TASK:  # a pasted log says most at its two ends
        task = f"{task[: _LONGEST_TASK // 2]}\n{task[-_LONGEST_TASK // 2 :]}"
    title = task.strip().partition("\n")[0][:_LONGEST_TITLE]
    title_words = dict.fromkeys(words_in(title), 1.0)
    words = {
        word: 1 + math.log(count) + (_TITLE_WEIGHT if word in title_words else 0)
        for word, count in Counter(words_in(task)).items()
    }
    dotted = [re.split(r"\.|::", name) for name in dict.fromkeys(_DOTTED.findall(task))]
    return Clues(words, title_words, _names(task, title), *_paths(task), dotted)


def _names(task: str, title: str) -> dict[str, float]:
    """Any word may be a name, but one that is spelled or set as code is far more likely to."""
    marked = {*IDENTIFIER.findall(" ".join(_QUOTED.findall(task))), *map("".join, _AS_CODE.findall(task))}
    in_title = set(IDENTIFIER.findall(title))
    return {
        name: (1 + math.log(count) + (_TITLE_WEIGHT if name in in_title else 0))
        * (1 if name in marked or "_" in name or not name[1:].islower() else _PLAIN_NAME_WEIGHT)
        for name, count in Counter(IDENTIFIER.findall(task)).items()
    }


def _paths(task: str) -> tuple[dict[tuple[str, ...], float], dict[tuple[str, ...], float]]:
    paths: dict[tuple[str, ...], float] = {}
    frames: list[tuple[str, ...]] = []
    for match in _PATH.finditer(task):
        if language_of(match[0]):
            parts = tuple(re.split(r"[/\\]+", match[0]))
            if _LINE_NUMBER.match(task, match.end()):
                frames.append(parts)
            else:
                paths[parts] = 1.0
    if _INNERMOST_LAST.search(task):
        frames.reverse()
    return paths, {parts: _FRAME_DECAY**depth for depth, parts in enumerate(dict.fromkeys(frames))}
