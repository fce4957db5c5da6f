"""Chooses the test files that are most likely to notice a draft's fault. These calls read files."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping

from lsp_agent.project.files import folder_of
from lsp_agent.project.model import is_within, language_of_name
from lsp_agent.symbols.outline import definitions, references
from lsp_agent.symbols.paths import module_name
from lsp_agent.testing.history import History
from lsp_agent.testing.statements import changed_sources
from lsp_agent.testing.suites import Suite
from lsp_agent.workspace.snapshot import Snapshot

SHORT_SECONDS = 5.0  # a suite that is quicker than this is run whole at once
_SHORT_BYTES = 50_000  # the same, for one that has not run yet
_SHARE = 0.12  # of the suite's time, for the related tests
_MAX_FILES = 20
_HOLDS_TESTS = re.compile(
    r"(^|/)(test_?[^/]*\.py|[^/]*_tests?\.(py|go)|[^/]*[.-](test|spec)\.[cm]?[jt]sx?)$"
    r"|(^|/)(__tests__|test)/(?!.*(helper|util|fixture|setup|support)).*\.[cm]?[jt]sx?$|(^|/)tests/[^/]*\.rs$"
)
_WORD = re.compile(r"\w+")


def holds_tests(path: str) -> bool:
    """As opposed to their helpers, fixtures and data."""
    return bool(_HOLDS_TESTS.search(path))


def test_files_of(snapshot: Snapshot, suite: Suite) -> list[str]:
    """By their names. Its command may leave some out."""
    inside = (path for path in snapshot.paths() if is_within(path, suite.folder))
    return [path for path in inside if holds_tests(path) and suite.could_run(path)]


def related_files(snapshot: Snapshot, suite: Suite, history: History) -> tuple[str, ...]:
    """The likeliest first. Empty where running them apart would save no time."""
    language = suite.subset_language
    texts = {
        path: snapshot.text(path)
        for path in test_files_of(snapshot, suite)
        if language and language_of_name(path) == language
    }
    if history.seconds is not None:
        texts = {
            p: text for p, text in texts.items() if p in history.seconds_by_file or p in snapshot.draft.paths
        }
    is_short = (
        sum(map(len, texts.values())) < _SHORT_BYTES
        if history.seconds is None
        else history.seconds < SHORT_SECONDS
    )
    if is_short or len(texts) < 2:
        return ()
    scores = _scores(snapshot, texts, history)
    total = sum(history.seconds_by_file.values())
    size = sum(map(len, texts.values()))
    chosen: list[str] = []
    spent = 0.0
    for path, _ in scores.most_common(_MAX_FILES):
        share = history.seconds_by_file.get(path, 0) / total if total else len(texts[path]) / size
        if spent + share <= _SHARE or (not chosen and share <= 2 * _SHARE):
            chosen.append(path)
            spent += share
    return tuple(chosen)


def _scores(snapshot: Snapshot, texts: Mapping[str, str], history: History) -> Counter[str]:
    words = {path: set(_WORD.findall(text)) for path, text in texts.items()}
    scores: dict[str, float] = dict.fromkeys(texts, 0)

    def add(paths: list[str], weight: float) -> None:
        """A sign that holds for few files says more."""
        for path in paths:
            scores[path] += weight / math.sqrt(len(paths))

    add([path for path in texts if path in snapshot.draft.paths or path in history.failing], 100)
    for source, lines in changed_sources(snapshot).items():
        module = module_name(source).strip("_")
        add([path for path in history.covering.get(source, ()) if path in texts], 6)
        add(
            [
                path
                for path in texts
                if re.search(rf"(?<![a-z]){re.escape(module)}s?(?![a-z])", module_name(path))
            ],
            6,
        )
        add([path for path in texts if module in words[path] or folder_of(path) == folder_of(source)], 2)
        for name, weight in _names(source, snapshot.text(source), lines):
            add([path for path in texts if name in words[path]], weight)
    return Counter({path: round(score * 1000) for path, score in scores.items() if score})


def _names(path: str, text: str, lines: list[int]) -> Iterator[tuple[str, float]]:
    """The definitions that hold changed lines, and with less weight those of the file that use them."""
    defined = definitions(path, text)
    changed = {each.name for each in defined if any(line - 1 in each.range.lines for line in lines)}
    uses = [each.position.line for each in references(path, text) if each.name in changed]
    users = {each.name for each in defined if any(line in each.range.lines for line in uses)} - changed
    yield from ((name, 5) for name in changed if not name.startswith("__"))
    yield from ((name, 2 / len(users)) for name in users if not name.startswith("__"))
