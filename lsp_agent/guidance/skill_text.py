"""A skill at each of its three levels, as the model reads it: catalogue, body, bundled files."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import accumulate, islice, takewhile
from math import log
from pathlib import Path
from typing import TypeVar

from lsp_agent.core.errors import ToolError
from lsp_agent.core.labels import labelled
from lsp_agent.core.messages import ContentPart, ToolSpec
from lsp_agent.core.text import digest, estimate_tokens
from lsp_agent.guidance.front_matter import Unusable
from lsp_agent.guidance.skills import Skill
from lsp_agent.guidance.sub_agents import SubAgent

Described = TypeVar("Described", bound=Skill | SubAgent | ToolSpec)

MAX_CATALOGUE_TOKENS = 10_000
_MIN_CATALOGUE_TOKENS = 400  # room for the built-in skills
_CATALOGUE_SHARE = 0.02
_FRAME_TOKENS = 40
_SHORT_DESCRIPTION = 160
_MAX_FILES_LISTED = 40
_ORDER = ("built-in", "project", "user")


def catalogue_budget(window: int) -> int:
    return min(max(int(window * _CATALOGUE_SHARE), _MIN_CATALOGUE_TOKENS), MAX_CATALOGUE_TOKENS)


def in_order(skills: Sequence[Skill]) -> list[Skill]:
    return sorted(skills, key=lambda skill: _ORDER.index(skill.origin))


def catalogue(ordered: Sequence[Skill | SubAgent], budget: int, **attributes: str) -> str:
    """Whole descriptions if all fit, else short ones, else as many of those as fit."""
    lines = _fitting([entry(skill) for skill in ordered], budget)
    if len(lines) < len(ordered):
        lines = _fitting([entry(skill, _SHORT_DESCRIPTION) for skill in ordered], budget)
    if left_out := len(ordered) - len(lines):
        lines.append(f"{left_out:,} more can be found with tool_search.")
    return labelled("skills", "\n".join(lines), **attributes)


def entry(skill: Skill | SubAgent, limit: int | None = None) -> str:
    is_long = limit is not None and len(skill.description) > limit
    return f"{skill.name}: {skill.description[:limit]}{'…' if is_long else ''}"


def best_matches(candidates: Sequence[Described], query: str, limit: int) -> list[Described]:
    """Rare words count most, and words of a name more than those of a description."""
    wanted = _words(query)
    hits = [wanted & _words(f"{each.name} {each.description}") for each in candidates]
    frequency = Counter(word for words in hits for word in words)

    def score(index: int) -> float:
        in_name = _words(candidates[index].name)
        weights = (
            log(1 + len(hits) / frequency[w]) * (3 if w in in_name else 1) for w in sorted(hits[index])
        )
        exact_name_bonus = 100 if in_name == wanted else 0
        return sum(weights) + exact_name_bonus

    ranked = sorted((index for index, words in enumerate(hits) if words), key=score, reverse=True)
    return [candidates[index] for index in ranked[:limit]]


def loaded(skill: Skill, words: str | None = None) -> ContentPart:
    """The whole body. It is never cut. `words` are those that the user typed after its name."""
    try:
        body = skill.body() if words is None else _with_arguments(skill.body(), words)
    except Unusable as error:
        raise ToolError("unreadable", f"The skill {skill.name} {error}.") from error
    files = [*islice(_bundled(skill), _MAX_FILES_LISTED + 1)]
    text = labelled("skill", body, name=skill.name, folder=str(skill.folder))
    if files:
        listed = ", ".join(files[:_MAX_FILES_LISTED])
        if len(files) > _MAX_FILES_LISTED:
            listed += ", …"
        text += "\n" + labelled("search_results", listed, folder=str(skill.folder))
    return ContentPart("skills", text, f"skill:{skill.name}", digest(body))


def _with_arguments(body: str, words: str) -> str:
    """`$1` is left alone: in a skill, it is more often part of a shell script."""
    parts = words.split()

    def filled(found: re.Match[str]) -> str:
        return "".join(parts[int(found[1]) :][:1]) if found[1] else words

    return re.sub(r"\$ARGUMENTS(?:\[(\d{1,3})\]|\b)", filled, body)


def _bundled(skill: Skill) -> Iterator[str]:
    for folder, subfolders, files in os.walk(skill.folder):
        subfolders[:] = sorted(
            name for name in subfolders if not name.startswith((".", "__", "node_modules"))
        )
        inside = (Path(folder, name) for name in sorted(files) if not name.startswith("."))
        yield from (file.relative_to(skill.folder).as_posix() for file in inside if file != skill.file)


def _fitting(lines: list[str], budget: int) -> list[str]:
    sizes = accumulate(estimate_tokens(line) + 1 for line in lines)
    return lines[: sum(1 for _ in takewhile(lambda size: size <= budget - _FRAME_TOKENS, sizes))]


def _words(text: str) -> set[str]:
    # getIssue is found as get issue too.
    parted = f"{text} {re.sub('(?<=[a-z])(?=[A-Z])', ' ', text)}".lower()
    return {re.sub(r"(?<=...)(ing|ed|es|e|s)$", "", word) for word in re.findall(r"[^\W_]+", parted)}
