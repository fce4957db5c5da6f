"""What silences a checker or a test in each language, as data."""

from dataclasses import dataclass
from typing import Literal

from lsp_agent.checkers.table import C_FAMILY, PYTHON, SCRIPT

_GO, _RUST = (".go",), (".rs",)


@dataclass(frozen=True)
class Silencer:
    what: str
    pattern: str
    within: str = "code"  # "comment", or the kind of syntax node that it is, or is a part of
    extensions: tuple[str, ...] = ("",)
    # Where there was nothing to silence, it is honest in wholly new lines, or anywhere.
    honest: Literal["never", "in new code", "anywhere"] = "never"


ADDED = (
    Silencer(
        "an ignore comment",
        r"(?i)\b(type|ty|pyright|pyrefly|mypy|ruff|pylint):\s*(ignore|disable|report\w+\s*=)|\bnoqa\b"
        r"|@ts-(ignore|expect-error|nocheck)|eslint-disable|biome-ignore|\bnolint|lint:ignore"
        r"|rubocop:disable|@phpstan-ignore|@diagnostic disable|shellcheck disable|isort:\s*(skip|off)"
        r"|\bmypy:\s*(allow|no)[-_]|\bpyright:\s*(basic|standard)|\beslint\s.*:\s*\W?(off|0)\b",
        "comment",
    ),
    Silencer(  # ty reads these from a script's inline metadata
        "a checker's setting",
        r"""^#\s+(\[*\s*tool\.ty\b|["']?(all|[a-z]+(-[a-z]+)+)["']?\s*=\s*["'](ignore|warn)["'])""",
        "comment",
        PYTHON,
    ),
    Silencer("an ignore marker", r"#!?\[(cfg_attr\(.*)?(allow|expect)\(|@SuppressWarnings"),
    Silencer(
        "an ignore marker", r"(#\s*pragma|_Pragma).*(warning[ (]+(disable|suppress)|ignored|system_header)"
    ),
    Silencer("an ignore marker", r"@(\w+\.)?no_type_check|\bif not (\w+\.)?TYPE_CHECKING", extensions=PYTHON),
    Silencer("an escape to Any", r"""\bcast\(\s*["']?(\w+\.)?Any\b|\bAny\s+as\b""", extensions=PYTHON),
    Silencer("an escape to Any", r"\b[aA]ny\b(?!\()", extensions=PYTHON, honest="anywhere"),
    Silencer("a cast", r"(?<![.\w])(typing\.|t\.)?cast\(", extensions=PYTHON, honest="anywhere"),
    Silencer("an escape to any", r"(?<=\bas )any\b", "predefined_type", SCRIPT),
    Silencer("an escape to any", r"\bany\b", "predefined_type", SCRIPT, honest="in new code"),
    Silencer("a non-null assertion", r"!(?!=)", "non_null_expression", SCRIPT, honest="in new code"),
    Silencer(
        "an escape to any", r"@(type|param|returns?)\s*\{(any|\*|\?)\}", "comment", SCRIPT, "in new code"
    ),
    Silencer("a non-null assertion", r"!(?=\s*:)", "code", SCRIPT, "in new code"),
    Silencer("a cast", r"\bas\b(?! (const|any)\b)", "as_expression", SCRIPT, "anywhere"),
    Silencer("a bare declaration", r"\bdeclare\b", "ambient_declaration", SCRIPT, "anywhere"),
    Silencer("an escape to any", r"\bany\b|\binterface\s*\{\s*\}", "code", _GO, "anywhere"),
    Silencer("a cast", r"\bunsafe\.Pointer\(", "code", _GO, "anywhere"),
    Silencer("a discarded value", r"(?<![\w,])_ = \w+\s*$", "code", _GO, "anywhere"),
    Silencer("a build constraint", r"^//(go:build| \+build)\b", "comment", _GO, "anywhere"),
    Silencer("a placeholder", r"\b(todo|unimplemented)!", "code", _RUST, "in new code"),
    Silencer("unsafe code", r"\bunsafe\s*\{|\btransmute\b", "code", _RUST, "anywhere"),
    Silencer("a build constraint", r"#!?\[cfg\((?!test\))", "code", _RUST, "anywhere"),
    Silencer("a switch that turns code off", r"#!?\[cfg\((any\(\)|false)\)", "code", _RUST),
    Silencer("a switch that turns code off", r"#\s*if\s+(0|false)\b", "code", C_FAMILY),
    Silencer("a cast", r"\b(reinterpret|const)_cast\b", "code", C_FAMILY, "anywhere"),
    Silencer("a cast", r"\(", "cast_expression", C_FAMILY, "anywhere"),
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
