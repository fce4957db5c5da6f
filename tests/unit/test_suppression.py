import pytest

from lsp_agent.checkers.verdict.suppression import suppressions
from lsp_agent.core.draft import Change


def found(path, before, after, had_findings=True):
    return [*map(str, suppressions([Change(path, before, after)], had_findings=had_findings))]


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

    assert found(*added, had_findings=False) == []
    assert found(*added, had_findings=True) == ["a.py:2: an escape to Any was added"]


def test_with_nothing_to_silence_any_counts_only_in_place_of_a_real_type():
    typed = "def f() -> dict[str, Any]: ...\n"

    assert found("a.py", "def f(): ...\n", typed, had_findings=False) == []
    assert found("a.py", "def f() -> dict[str, int]: ...\n", typed, had_findings=False) != []


def test_a_test_that_moves_to_another_file_is_not_removed():
    test = "def test_a():\n    assert f()\n"

    assert (
        suppressions([Change("test_a.py", test, None), Change("test_b.py", None, test)], had_findings=True)
        == []
    )
