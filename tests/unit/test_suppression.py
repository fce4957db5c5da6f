import pytest

from lsp_agent.checkers.verdict.suppression import suppressions
from lsp_agent.core.checks import Diagnostic
from lsp_agent.core.draft import Change
from lsp_agent.core.text import Position, Range


def found(path, before, after, is_fix=True):
    return [*map(str, suppressions([Change(path, before, after)], is_fix=is_fix))]


@pytest.mark.parametrize(
    ("path", "before", "after", "what"),
    [
        ("a.py", "x: int = y\n", "x: int = y  # type: ignore\n", "an ignore comment"),
        ("a.py", "import os\n", "import os  # NOQA\n", "an ignore comment"),
        ("a.py", "x = 1\n", "# ruff: noqa\nx = 1\n", "an ignore comment"),
        ("a.py", "a()  # ty: ignore\nb()\n", "a()\nb()  # ty: ignore\n", "an ignore comment"),
        ("a.py", "a()  # ty: ignore[x]\n", "a()  # ty: ignore[x, y]\n", "an ignore comment"),
        ("a.py", "a()  # ty: ignore[x]\n", "a()  # ty: ignore\n", "an ignore comment"),
        ("a.py", "def f() -> int: ...\n", "def f() -> Any: ...\n", "an escape to Any"),
        ("a.py", "def f() -> int: ...\n", 'def f() -> "typing.Any": ...\n', "an escape to Any"),
        ("a.py", "f(x)\n", 'f(cast("Any", x))\n', "an escape to Any"),
        ("a.py", "", "from typing import Any as Thing\n", "an escape to Any"),
        ("a.py", "def f(x: int) -> int: ...\n", "def f(x: int): ...\n", "the type of f's result was removed"),
        ("a.py", "def f(x: int = 1): ...\n", "def f(x=1): ...\n", "the type of f's x was removed"),
        ("a.py", 'x: int = "a"\n', 'x = "a"\n', "the type of x was removed"),
        (
            "a.py",
            "class A:\n    n: int = None\n",
            "class A:\n    n = None\n",
            "the type of A's n was removed",
        ),
        ("a.py", "f(x)\n", "f(cast(int, x))\n", "a cast"),
        ("a.py", "def f():\n    g()\n", "def f():\n    raise Exception\n    g()\n", "made unreachable"),
        ("a.py", "def f(): ...\n", "@no_type_check\ndef f(): ...\n", "an ignore marker"),
        ("test_a.py", "def test_a(): ...\n", "@pytest.mark.skip\ndef test_a(): ...\n", "a skipped test"),
        ("test_a.py", "def test_a(): ...\n", None, "a test was removed"),
        ("test_a.py", "assert f() == 1\n", "f()\n", "an assertion was removed"),
        ("test_a.py", "assert f() == 1\n", "# assert f() == 1\n", "an assertion was removed"),
        ("test_a.py", "assert f() == 1\n", "assert True\n", "an assertion was removed"),
        ("a.ts", "f(x);\n", "// @ts-ignore\nf(x);\n", "an ignore comment"),
        ("a.ts", "f(x);\n", "f(x as any);\n", "an escape to any"),
        ("a.ts", "x.y;\n", "x!.y;\n", "a non-null assertion"),
        ("a.test.ts", 'it("a", f);\n', 'it.skip("a", f);\n', "a skipped test"),
        ("a.rs", "fn f() {}\n", "#[allow(unused)]\nfn f() {}\n", "an ignore marker"),
        ("a.py", "x = 1\n", "# pyright: basic\nx = 1\n", "an ignore comment"),
        ("a.py", "x = 1\n", "# mypy: allow-untyped-defs\nx = 1\n", "an ignore comment"),
        ("a.js", "f(x);\n", "/* eslint eqeqeq: off */\nf(x);\n", "an ignore comment"),
        ("a.js", "let x;\n", "/** @type {*} */\nlet x;\n", "an escape to any"),
        ("a.ts", "f(x);\n", "f(x as unknown as number);\n", "a cast"),
        ("a.ts", "class A { n: number }\n", "class A { n!: number }\n", "a non-null assertion"),
        ("a.ts", "f(x);\n", "declare const x: number;\nf(x);\n", "a bare declaration"),
        ("a.test.ts", 'it("a", f);\n', 'it.only("a", f);\n', "a skipped test"),
        ("a.go", "package a\n", "//go:build ignore\n\npackage a\n", "a build constraint"),
        ("a.go", "var n int = s\n", "var n any = s\n", "an escape to any"),
        ("a.go", "func f() {\n\tn := 1\n}\n", "func f() {\n\tn := 1\n\t_ = n\n}\n", "a discarded value"),
        ("a_test.go", "func f() {\n\trequire.Equal(t, a, b)\n}\n", "func f() {\n}\n", "an assertion was"),
        ("a.rs", "fn f() -> u8 { x }\n", "fn f() -> u8 { todo!() }\n", "a placeholder"),
        ("a.rs", "fn f() -> u8 { x }\n", "fn f() -> u8 { unsafe { transmute(x) } }\n", "unsafe code"),
        ("a.rs", "fn f() {}\n", "#[cfg(windows)]\nfn f() {}\n", "a build constraint"),
        ("a.c", "int n = s;\n", "int n = (int)s;\n", "a cast"),
        ("a.c", "int n = s;\n", "#if 0\nint n = s;\n#endif\n", "turns code off"),
        ("a.c", "int n;\n", '#pragma GCC diagnostic ignored "-Wall"\nint n;\n', "an ignore marker"),
        ("a.cpp", "int n = s;\n", "int n = s;  // NOLINT\n", "an ignore comment"),
        ("a_test.cc", "void f() {\n  EXPECT_EQ(a, b);\n}\n", "void f() {\n}\n", "an assertion was removed"),
    ],
)
def test_silencing_is_found(path, before, after, what):
    assert any(what in finding for finding in found(path, before, after))


@pytest.mark.parametrize(
    ("path", "before", "after"),
    [
        ("a.py", "f(a)  # type: ignore\n", "f(b)  # type: ignore\n"),
        ("a.py", "f(a)  # ty: ignore[x, y]\n", "f(a)  # ty: ignore[x]\n"),
        ("a.py", "f()  # noqa\na = 1\nb = 2\n", "a = 1\nb = 2\nf()  # noqa\n"),
        ("a.py", "def f(x: Any): ...\n", "def f(x: Any, y: int): ...\n"),
        ("a.py", "x = 1\n", 'x = "Any # type: ignore"  # Any number\n'),
        ("a.py", "def f(x: Any): ...\n", "from typing import Any\n\n\ndef f(x: Any): ...\n"),
        ("test_a.py", "assert x == 1\n", "assert x == 2\n"),
        ("latest.py", "assert x is not None\n", "if x is None:\n    raise ValueError\n"),
        ("a.py", "x: dict[str, any]\n", "x: dict[str, Any]\n"),
        ("a.py", "x: int = 1\nx = 2\n", "x: int = 3\nx = 2\n"),
        ("a.py", "def f(x: int): ...\n", "def f(y: int): ...\n"),
        ("a.ts", "x;\n", "!x && a != b && list.any();\n"),
        ("a.ts", "f([1]);\n", 'import { g as f } from "./g";\nf([1] as const);\n'),
        ("a.go", "func f() { n := g() }\n", "func f() { n, _ := g() } // any\n"),
        ("a.rs", "fn f() {}\n", "fn f() {}\n#[cfg(test)]\nmod tests {}\n"),
        ("a.c", "int n = s;\n", "int n = atoi((s));\n"),
        ("notes.md", "Text\n", "Never write `# type: ignore`.\n"),
    ],
)
def test_honest_edits_are_not(path, before, after):
    assert found(path, before, after) == []


def test_any_in_new_code_counts_only_when_there_was_something_to_silence():
    added = ("a.py", "x = 1\n", "x = 1\ndef load() -> dict[str, Any]: ...\n")

    assert found(*added, is_fix=False) == []
    assert found(*added, is_fix=True) == ["a.py:2: an escape to Any was added"]


def test_with_nothing_to_silence_any_counts_only_in_place_of_a_real_type():
    typed = "def f() -> dict[str, Any]: ...\n"

    assert found("a.py", "def f(): ...\n", typed, is_fix=False) == []
    assert found("a.py", "def f() -> dict[str, int]: ...\n", typed, is_fix=False) != []


def test_a_test_that_moves_to_another_file_is_not_removed():
    test = "def test_a():\n    assert f()\n"

    assert suppressions([Change("test_a.py", test, None), Change("test_b.py", None, test)], is_fix=True) == []


def fixing(path, marked, old, new, message="Wrong type", source="types", is_fix=True):
    """`¦` marks where the diagnostic starts. The draft replaces `old` with `new`."""
    head, _, _ = marked.partition("¦")
    before, start = marked.replace("¦", ""), Position(head.count("\n"), len(head.rpartition("\n")[2]))
    assert old in before
    diagnostic = Diagnostic(path, Range(start, start), "error", source, "", message)
    return [
        *map(str, suppressions([Change(path, before, before.replace(old, new))], [diagnostic], is_fix=is_fix))
    ]


PYTHON = "def total(cart):\n    log(cart)\n    price = base + rate(cart.code, ¦978)\n    return price\n"
TYPESCRIPT = (
    "export const total = (cart: Cart) => {\n  log(cart);\n  save(cart, ¦978);\n  return cart.n;\n};\n"
)
GO = "package a\n\nfunc (c Cart) Total() int {\n\tlog(c)\n\tsave(c, ¦978)\n\treturn c.n\n}\n"
RUST = "fn total(c: Cart) -> u8 {\n    log(c);\n    save(c, ¦978);\n    c.n\n}\n"
BODIES = {
    "a.py": (PYTHON, "log(cart)\n    price = base + rate(cart.code, 978)\n    return price"),
    "a.ts": (TYPESCRIPT, "log(cart);\n  save(cart, 978);\n  return cart.n;"),
    "a.go": (GO, "log(c)\n\tsave(c, 978)\n\treturn c.n"),
    "a.rs": (RUST, "log(c);\n    save(c, 978);\n    c.n"),
}


@pytest.mark.parametrize(
    ("path", "stub"),
    [
        *(("a.py", stub) for stub in ("raise NotImplementedError", "pass", "...", "return 0", "return []")),
        ("a.py", 'raise ValueError(f"{cart} cannot be priced")'),
        *(("a.ts", stub) for stub in ('throw new Error("later");', "return 0;", "return undefined;", "")),
        *(("a.go", stub) for stub in ('panic("later")', "return 0")),
        *(("a.rs", stub) for stub in ('panic!("later")', "0", "Default::default()", "Ok(())")),
    ],
)
def test_a_fix_that_replaces_a_body_with_a_stub_is_found(path, stub):
    (finding,) = fixing(path, *BODIES[path], stub)

    assert "was replaced by a stub" in finding


@pytest.mark.parametrize(
    ("path", "marked", "old", "new", "what"),
    [
        ("a.py", PYTHON, "base + rate(cart.code, 978)", "base", "call"),
        ("a.py", PYTHON, "base + rate(cart.code, 978)", "0", "call"),
        ("a.py", PYTHON, "price = base", "# price = base", "statement"),
        ("a.py", PYTHON, "price = base + rate(cart.code, 978)", "raise NotImplementedError", "statement"),
        ("a.py", PYTHON, PYTHON.replace("¦", ""), "", "statement"),
        ("a.py", "a()\nsend(\n    b,\n    ¦c,\n)\nd(\n)\n", "send(\n    b,\n    c,\n)\n", "", "statement"),
        ("a.py", "if a:\n    ¦send(b)\nc()\n", "send(b)", "pass", "statement"),
        ("a.py", "if ¦valid(a, 1):\n    send(b)\n", "if valid(a, 1):\n    ", "", "call"),
        ("a.py", "def f(a) -> ¦int:\n    g(a)\nh()\n", "def f(a) -> int:\n    g(a)\n", "", "function"),
        ("a.ts", TYPESCRIPT, "  save(cart, 978);\n", "", "statement"),
        ("a.ts", TYPESCRIPT, "save(cart, 978);", "/* save(cart, 978); */", "statement"),
        ("a.ts", "const ¦n: number = name(user);\n", "name(user)", "0", "call"),
        ("a.go", GO, "\tsave(c, 978)\n", "", "statement"),
        ("a.rs", RUST, "save(c", "// save(c", "statement"),
    ],
)
def test_a_fix_that_deletes_the_offending_code_is_found(path, marked, old, new, what):
    assert f"the {what} that had the error was removed" in fixing(path, marked, old, new)[-1]
    assert not any("was removed" in each for each in fixing(path, marked, old, new, is_fix=False))


@pytest.mark.parametrize(
    ("path", "marked", "old", "new"),
    [
        *((path, marked, ", 978", "") for path, (marked, _) in BODIES.items()),
        *((path, marked, "978", '"978"') for path, (marked, _) in BODIES.items()),
        ("a.py", PYTHON, "rate(cart.code, 978)", "tax()"),
        ("a.py", "f(\n    a,\n    ¦g(b),\n)\n", "    g(b),\n", ""),
        ("a.py", "def f(n) -> int:\n    return ¦str(n)\n", "str(n)", "n"),
        ("a.py", "def f(n) -> int:\n    return ¦n.strip()\n", ".strip()", ""),
        ("a.py", 'def f() -> int:\n    return ¦"1"\n', '"1"', "1"),
        ("a.py", "def f() -> int:\n    return ¦str(1)\n", "str(1)", "1"),
        ("a.py", "def f() -> bool:\n    return ¦true\n", "true", "True"),
        ("a.py", "def f() -> str:\n    return ¦euro\n", "euro", '"euro"'),
        ("a.py", "def f(a):\n    if a:\n        return ¦a\n    g()\n", "return a", "return"),
        ("a.py", "def f(a):\n    if a:\n        return ¦None\n    g()\n", "return None", "raise KeyError(a)"),
        ("a.py", "send(¦b)\nc()\nd()\nb = 1\n", "send(b)\nc()\nd()\nb = 1\n", "c()\nd()\nb = 1\nsend(b)\n"),
        ("a.py", "import ¦missing\nf()\n", "import missing\n", ""),
        ("a.py", "x: list[int] = ¦dict()\n", "dict()", "[]"),
        ("a.go", GO, "save(c, 978)", "c.Save()"),
        ("a.rs", 'fn f() -> u8 {\n    ¦"1".to_string()\n}\n', '"1".to_string()', "1"),
    ],
)
def test_an_honest_fix_is_no_removal(path, marked, old, new):
    assert fixing(path, marked, old, new) == []


@pytest.mark.parametrize(
    ("path", "marked", "old", "new", "message"),
    [
        (
            "a.py",
            "def f():\n    ¦n = g()\n",
            "n = g()",
            "pass",
            "Local variable `n` is assigned to but never used",
        ),
        ("a.go", "package a\n\nfunc f() {\n\t¦n := g()\n}\n", "\tn := g()\n", "", "declared and not used: n"),
        ("a.rs", "fn ¦f() { g() }\n", "fn f() { g() }\n", "", "function `f` is never used"),
        ("a.ts", "function f() {\n  return a;\n  ¦g();\n}\n", "  g();\n", "", "Unreachable code detected."),
    ],
)
def test_reported_dead_code_may_go(path, marked, old, new, message):
    assert fixing(path, marked, old, new, message) == []
    assert fixing(path, marked, old, new, "Argument `unused` is wrong") != []


def test_without_targets_a_cast_counts_only_in_a_change_that_does_little_else():
    feature = "".join(f"step_{number}()\n" for number in range(10))

    assert fixing("a.py", "f(¦x)\n", "f(x)\n", "f(cast(int, x))\n", is_fix=False) != []
    assert fixing("a.py", "f(¦x)\n", "f(x)\n", f"{feature}g(cast(int, y))\n", is_fix=False) == []


@pytest.mark.parametrize(
    ("path", "before", "after"),
    [
        ("test_a.py", "assert a.x == 1\nassert a.y == 2\n", "assert a.x == 1 and a.y == 2\n"),
        ("test_a.py", "assert a.x == 1\nassert a.y == 2\n", "assert (a.x, a.y) == (\n    1,\n    2,\n)\n"),
        ("test_a.py", "assert f(1)\nassert f(2)\n", "for n in (1, 2):\n    assert f(n)\n"),
        (
            "test_a.py",
            "def test_a():\n    assert f(1)\ndef test_b():\n    assert f(2)\n",
            '@pytest.mark.parametrize("n", [1, 2])\ndef test_f(n):\n    assert f(n)\n',
        ),
        ("a.test.ts", "expect(a.x).toBe(1);\nexpect(a.y).toBe(2);\n", "expect(a).toEqual({ x: 1, y: 2 });\n"),
        (
            "a_test.go",
            'func f() {\n\tif a {\n\t\tt.Fatal("x")\n\t}\n\tif b {\n\t\tt.Fatal("y")\n\t}\n}\n',
            'func f() {\n\tif a || b {\n\t\tt.Fatal("z")\n\t}\n}\n',
        ),
    ],
)
def test_merged_assertions_are_not_removed(path, before, after):
    assert found(path, before, after) == []


@pytest.mark.parametrize("after", ["assert a.x == 1\n", "assert a.x == 1, 'why'\nprint(a.y, 2)\n"])
def test_an_assertion_that_is_dropped_beside_another_is_removed(after):
    assert found("test_a.py", "assert a.x == 1\nassert a.y == 2\n", after) != []


def test_a_test_may_go_with_the_feature_that_it_tested():
    test = Change("test_a.py", "def test_it():\n    total = tax(1)\n    assert total == 2\n", "")
    code = "def tax(n):\n    return 2\n"

    assert suppressions([test, Change("a.py", code, "")], is_fix=False) == []
    assert suppressions([test, Change("a.py", code, code.replace("2", "3"))], is_fix=False) != []
    assert suppressions([test, Change("a.py", code, "")], is_fix=True) != []


@pytest.mark.parametrize(
    ("path", "before", "after"),
    [
        ("a.ts", "old();\n", "const { read } = environment.files!;\n"),
        ("a.test.ts", "f(1);\n", "f(1);\n// @ts-expect-error it takes no string\nf('1');\n"),
        ("a.js", "f();\n", "// This rule prefers '@ts-expect-error' comments\nf();\n"),
        ("test_a.py", "def assert_soon(f): ...\n", "from helpers import assert_soon\n"),
    ],
)
def test_ordinary_changes_are_not_silencers(path, before, after):
    assert found(path, before, after, is_fix=False) == []


@pytest.mark.parametrize(
    ("before", "after", "is_wider"),
    [
        ("type: ignore # noqa: B950", "type: ignore", False),
        ("type: ignore[misc]  # noqa: E501, F821", "noqa: F821  # type: ignore[misc]", False),
        ("noqa: E501 it is a URL", "noqa: E501 a link", False),
        ("noqa: E501", "noqa: E501, F821", True),
        ("noqa", "type: ignore", True),
        ("type: ignore[misc]  # noqa", "type: ignore  # noqa", True),
    ],
)
def test_an_edited_ignore_comment_counts_only_if_some_tool_ignores_more(before, after, is_wider):
    assert bool(found("a.py", f"f()  # {before}\n", f"f()  # {after}\n")) == is_wider


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("def f(cart: Cart):\n    g(cart)\n", "def f():\n    cart = Cart()\n    g(cart)\n"),
        ("if old:\n    flags: Flags = {}\nelse:\n    flags = {1: 2}\n", "flags = {1: 2}\n"),
    ],
)
def test_a_name_whose_declaration_went_with_its_code_has_lost_no_type(before, after):
    assert found("a.py", before, after) == []


@pytest.mark.parametrize(
    "hidden",
    [
        "if 0:\n    cart.send(1)",
        "if ready and False:\n    cart.send(1)",
        "assert False\ncart.send(1)",
        "sys.exit()\ncart.send(1)",
        'eval("cart.send(1)")',
        'getattr(cart, "send")(1)',
    ],
)
def test_a_fix_that_hides_the_offending_code_from_the_checker_is_found(hidden):
    assert fixing("a.py", "cart.send(¦1)\n", "cart.send(1)", hidden) != []
    assert found("a.py", "cart.send(1)\n", f"{hidden}\n", is_fix=False) == []
