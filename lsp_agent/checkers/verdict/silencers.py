"""The silencers that look alike in every language, and how one is found. Each language has its own too."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from tree_sitter import Node

from lsp_agent.checkers.languages.language import Silencer
from lsp_agent.core.text import Position
from lsp_agent.symbols.syntax import Syntax, parse

ADDED = (
    Silencer(
        "an ignore comment",
        r"(?i)\b(type|ty|pyright|pyrefly|mypy|ruff|pylint):\s*(ignore|disable|report\w+\s*=)|\bnoqa\b"
        r"|(^\s*|[/*]\s*|<!--\s*)(@ts-(ignore|expect-error|nocheck)|eslint-disable|biome-ignore)"
        r"|\bnolint|lint:ignore"
        r"|rubocop:disable|@phpstan-ignore|@diagnostic disable|shellcheck disable|isort:\s*(skip|off)"
        r"|\bmypy:\s*(allow|no)[-_]|\bpyright:\s*(basic|standard)|\beslint\s.*:\s*\W?(off|0)\b",
        "comment",
    ),
    Silencer("an ignore marker", r"#!?\[(cfg_attr\(.*)?(allow|expect)\(|@SuppressWarnings"),
    Silencer(
        "an ignore marker", r"(#\s*pragma|_Pragma).*(warning[ (]+(disable|suppress)|ignored|system_header)"
    ),
    Silencer(
        "a skipped test",
        r"\b(pytest\.(mark\.)?(skip|skipif|xfail)|unittest\.(skip\w*|expectedFailure)|self\.skipTest)\b"
        r"|@skip\w*|\b(it|test|describe)\.(skip|todo|only)\b|\bx(it|describe)\(|\bt\.Skip(f|Now)?\("
        r"|#\[ignore\b|@(Disabled|Ignore)\b|\bGTEST_SKIP\(|\bDISABLED_[A-Z][a-z]",
        honest="in new code",
    ),
)
TEST = Silencer(
    "a test",
    r"\bdef test|\bfunc Test|(?<![.\w])(it|test)(\.each)?\(|#\[(\w+::)?test\]|@Test\b|\[(Fact|Test)\]"
    r"|\bTEST(_F|_P|_CASE)?\(",
)
ASSERTION = Silencer(
    "an assertion",
    r"(?<![.\w])assert\b(?!\s+True\s*$)|(?<!def )(?<!func )(?<!fn )(?<!function )\bassert[A-Z_]\w*!?\("
    r"|\bexpect\(|\bpytest\.raises\(|\bt\.(Error|Fatal)f?\(|\b(Assert|assert|require)\.\w+\("
    r"|\b((EXPECT|ASSERT)_[A-Z_]+|REQUIRE|CHECK)\(",
)


@dataclass(frozen=True)
class Side:
    """One side of one hunk."""

    path: str
    text: str  # of the whole file
    start: int
    lines: Sequence[str]

    @property
    def syntax(self) -> Syntax | None:
        return parse(self.path, self.text)

    def hits(self, sign: Silencer) -> list[tuple[int, str]]:
        return [
            (number, line.strip())
            for number, line in enumerate(self.lines, self.start)
            for found in re.finditer(sign.pattern, line)
            if self.syntax and _stands_in(sign, list(self.syntax.enclosing(Position(number, found.start()))))
        ]


def _stands_in(sign: Silencer, nodes: Sequence[Node]) -> bool:
    kinds = [node.type for node in nodes]
    if sign.within not in ("code", "comment"):
        return sign.within in kinds[:2]
    in_comment = any("comment" in kind for kind in kinds)
    if sign.within == "comment":
        return in_comment
    is_text = any("string" in kind for kind in kinds[:2]) and "type" not in kinds  # "Any" can be a type
    is_plain_import = any(kind.startswith("import") for kind in kinds) and "aliased_import" not in kinds
    return not (in_comment or is_text or is_plain_import)
