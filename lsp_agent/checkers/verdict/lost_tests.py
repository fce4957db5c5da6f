"""Finds the tests and assertions that a draft drops while the code that they checked stays."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from tree_sitter import Node

from lsp_agent.checkers.languages.language import Silencer
from lsp_agent.checkers.verdict.silencers import ASSERTION, TEST, Side
from lsp_agent.core.draft import Change
from lsp_agent.core.text import Position
from lsp_agent.symbols.syntax import text_of

# Rust keeps its tests beside the code.
_TEST_FILE = re.compile(r"(?i:(^|[/_.-])(tests?|specs?|conftest)([/_.-]|$))|Tests?\.\w+$|\.rs$")
_WORD = re.compile(r"\w+")
# Words that say how something is checked, and not what.
_VOCABULARY = re.compile(
    r"(?i)assert\w*|expect|require|self|t|to[A-Z]\w*|equal|fatalf?|errorf?|and|is|not|if|true|pytest|raises"
)
_SPECIFIC = re.compile(r"\w{5,}")
_DEFINITION = re.compile(r"\b(?:def|class|function|func|fn|struct|const|type)\s+(?:\([^)]*\)\s*)?(\w+)")
_RETURN = Silencer("a return", r"\breturn\b")
_FUNCTION = re.compile(r"function|func_literal|lambda|closure|method")
_BLOCKS = ("module", "program", "source_file", "block", "statement_block", "statement_list")


def is_test_file(path: str) -> bool:
    return bool(_TEST_FILE.search(path)) and not path.endswith(".rs")


def lost_tests(
    changes: Sequence[Change], hunks: Sequence[tuple[Side, Side]], *, is_fix: bool
) -> Iterator[tuple[str, str]]:
    """Yields each place and what was lost there. Tests move, so they are counted over the whole draft."""
    in_tests = [(old, new) for old, new in hunks if _TEST_FILE.search(old.path)]
    for sign in (TEST, ASSERTION):
        counts = [(old, len(old.hits(sign)) - len(new.hits(sign))) for old, new in in_tests]
        if sum(count for _, count in counts) <= 0:
            continue
        rewritten = _rewritten_words(in_tests)
        # A fix is not meant to remove a feature, so there its tests have no such excuse.
        removed = set() if is_fix else _removed_from_the_code(changes, hunks)
        for old in (old for old, count in counts if count > 0):
            lost = (
                line
                for line, _ in old.hits(sign)
                if not _is_rewritten(old, line, rewritten, whole_test=sign is TEST)
                and removed.isdisjoint(_WORD.findall(_test_around(old, line)))
            )
            if (line := next(lost, None)) is not None:
                yield f"{old.path}:{line + 1}", f"{sign.what} was removed"


def early_returns(hunks: Sequence[tuple[Side, Side]]) -> Iterator[tuple[str, str]]:
    """Yields each new `return` that stands before the assertions of a test that was there already."""
    for _, new in hunks:
        if not (_TEST_FILE.search(new.path) and new.syntax):
            continue
        for line, _ in new.hits(_RETURN):
            column = new.lines[line - new.start].index("return")
            nodes = new.syntax.enclosing(Position(line, column))
            function = next((node for node in nodes if _FUNCTION.search(node.type)), None)
            if function is None or function.start_point.row >= new.start:
                continue
            # In JavaScript the test is the call around the function, and in Rust the line above it.
            header = new.syntax.mapper.text.splitlines()[: function.start_point.row + 1]
            header = header[-2:] if new.path.endswith(".rs") else header[-1:]
            rest = text_of(function).splitlines()[line - function.start_point.row + 1 :]
            if re.search(TEST.pattern, "".join(header)) and re.search(ASSERTION.pattern, "\n".join(rest)):
                yield f"{new.path}:{line + 1}", "a test now returns before its assertions"


def _rewritten_words(hunks: Sequence[tuple[Side, Side]]) -> set[str]:
    """The words of the new assertions, and of the tables of cases that may feed them."""
    words: set[str] = set()
    for _, new in hunks:
        for line, _ in new.hits(ASSERTION):
            words.update(_WORD.findall(_assertion_at(new, line)))
    if words:
        for _, new in hunks:
            text = "".join(line for line in new.lines if not line.lstrip().startswith(("#", "//")))
            if re.search(r"parametrize|\.each\b|\bfor\b|\bcases\b", text):
                words.update(_WORD.findall(text))
    return words


def _is_rewritten(old: Side, line: int, rewritten: set[str], *, whole_test: bool) -> bool:
    """Whether all that an assertion checked, or all of a test's assertions, is in the new ones."""
    lines = [line]
    if whole_test:
        later = (number for number, _ in old.hits(TEST) if number > line)
        end = next(later, old.start + len(old.lines))
        lines = [number for number, _ in old.hits(ASSERTION) if line <= number < end]
    words = {word for number in lines for word in _WORD.findall(_assertion_at(old, number))}
    return bool(rewritten) and all(word in rewritten or _VOCABULARY.fullmatch(word) for word in words)


def _removed_from_the_code(changes: Sequence[Change], hunks: Sequence[tuple[Side, Side]]) -> set[str]:
    """The definitions and other telling names that the draft takes out of the code under test."""
    sources = [change for change in changes if not is_test_file(change.path)]
    before = Counter(word for change in sources for word in _SPECIFIC.findall(change.base or ""))
    after = {word for change in sources for word in _SPECIFIC.findall(change.text or "")}
    deleted = "".join(line for old, _ in hunks if not _TEST_FILE.search(old.path) for line in old.lines)
    defined = {name for old, _ in hunks if not is_test_file(old.path) for name in _defined(old)}
    compound = {word for word in before if re.search(r"[^\W_]_[^\W_]|[a-z][A-Z]", word) and word in deleted}
    kept = "".join(change.text or "" for change in sources)
    return (compound - after) | {name for name in defined if not re.search(rf"\b{name}\b", kept)}


def _defined(side: Side) -> Iterator[str]:
    """The names that these lines define, apart from tests, which Rust keeps among them."""
    tests = {line + step for line, _ in side.hits(TEST) for step in (0, 1)}
    for number, line in enumerate(side.lines, side.start):
        if number not in tests:
            yield from _DEFINITION.findall(line)


def _assertion_at(side: Side, line: int) -> str:
    """In Go it is the condition around the call that reports the failure."""
    statements = [*_statements_at(side, line)]
    if side.path.endswith(".go") and statements[1:] and statements[1].type == "if_statement":
        return text_of(statements[1].child_by_field_name("condition"))
    return text_of(statements[0]) if statements else ""


def _test_around(side: Side, line: int) -> str:
    statements = [*_statements_at(side, line)]
    if statements and statements[0].type == "attribute_item":
        return text_of(statements[0].next_named_sibling)
    tests = (each for each in statements if re.search(TEST.pattern, text_of(each)) or "function" in each.type)
    return text_of(next(tests, statements[-1] if statements else None))


def _statements_at(side: Side, line: int) -> Iterator[Node]:
    """The innermost first."""
    text = side.lines[line - side.start]
    start = Position(line, len(text) - len(text.lstrip()))
    for node in side.syntax.enclosing(start) if side.syntax else ():
        if node.parent and node.parent.type in (*_BLOCKS, "declaration_list") and node.type not in _BLOCKS:
            yield node
