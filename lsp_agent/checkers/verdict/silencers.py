"""The silencers that look alike in every language. Each language's module has its own."""

from lsp_agent.checkers.languages.language import Silencer

ADDED = (
    Silencer(
        "an ignore comment",
        r"(?i)\b(type|ty|pyright|pyrefly|mypy|ruff|pylint):\s*(ignore|disable|report\w+\s*=)|\bnoqa\b"
        r"|@ts-(ignore|expect-error|nocheck)|eslint-disable|biome-ignore|\bnolint|lint:ignore"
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
REMOVED = (
    Silencer(
        "a test",
        r"\bdef test|\bfunc Test|(?<![.\w])(it|test)\(|#\[(\w+::)?test\]|@Test\b|\[(Fact|Test)\]"
        r"|\bTEST(_F|_P|_CASE)?\(",
    ),
    Silencer(
        "an assertion",
        r"(?<![.\w])assert\b(?!\s+True\s*$)|\bassert[A-Z_]\w*!?\(|\bexpect\(|\bpytest\.raises\("
        r"|\bt\.(Error|Fatal)f?\(|\b(Assert|require)\.\w+\(|\b((EXPECT|ASSERT)_[A-Z_]+|REQUIRE|CHECK)\(",
    ),
)
