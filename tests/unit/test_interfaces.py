"""When only the changed files are checked. The real ty confirms that each refusal is needed."""

import pytest

from lsp_agent.checkers.languages.python.interfaces import keeps_interface
from lsp_agent.core.draft import Change
from tests.unit.test_checks import bench  # noqa: F401

LIBRARY = """\
from collections.abc import AsyncIterator

mode = 0


class Box:
    def __init__(self) -> None:
        self.size = 1

    def area(self) -> int:
        return self.size * 2


def reset() -> None:
    global mode
    mode = 1


async def ticks() -> AsyncIterator[int]:
    yield 1
    raise ValueError


def untyped():
    return 3
"""
USER = """\
from library import Box, mode, ticks


async def use() -> int:
    async for _ in ticks():
        pass
    return Box().size + Box().area() + mode
"""


def is_local(old, new, path="library.py"):
    assert old in LIBRARY
    return keeps_interface(Change(path, LIBRARY, LIBRARY.replace(old, new)))


@pytest.mark.parametrize(
    ("old", "new"), [("* 2", "* 3  # thrice"), ("mode = 0", "\n\nmode  =  0  # at first")]
)
def test_the_body_of_a_typed_function_a_comment_and_layout_are_local(old, new):
    assert is_local(old, new)
    assert not is_local(old, new, path="library.pyi")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("return 3", "return ''"),
        ("return self.size * 2", "..."),
        ("* 2", "* (2"),
        ("mode = 0", "mode = 0  # and\rmode = None"),
        ("mode = 0", "mode = False"),
    ],
)
def test_in_doubt_the_whole_project_is_checked(old, new):
    assert not is_local(old, new)


async def test_a_body_that_other_files_can_see_has_its_dependents_checked(bench, root):  # noqa: F811
    (root / "library.py").write_text(LIBRARY)
    (root / "user.py").write_text(USER)
    for old, new in (
        ("self.size = 1", "pass"),
        ("mode = 1", "mode = ''"),
        ("yield 1", "print(1)"),
        ("area(self)", "area(self, scale: int)"),
    ):
        report = await bench.judge({"library.py": LIBRARY.replace(old, new)})
        assert "user.py" in {found.path for found in report.new_errors}, new


CLOSURE = """\
class Box:
    def __init__(self) -> None:
        size = 1
        def clear() -> None:
            nonlocal size
            size = {}
        self.size = size
box = Box()
"""


async def test_spelling_indentation_and_a_closure_can_break_another_file(bench, root):  # noqa: F811
    for library, old, new, use in (
        ("def f() -> {}:\n    return 1\n", 'r"int"', '"int"', "f().upper()"),
        ("def f() -> {}:\n    return 1\n", '"in" "t"', '"int"', "f().upper()"),
        ("import typing\nx: typing.Literal[{}] = 1\n", "(1, 2)", "1, 2", "x.upper()"),
        ("class A:\n    x = 1\n{}y = 2\n", "  ", "", "A.y"),
        (CLOSURE, "0", "None", "box.size + 1"),
    ):
        (root / "library.py").write_text(library.format(old))
        (root / "user.py").write_text(f"import library\n\nprint(library.{use})\n")
        report = await bench.judge({"library.py": library.format(new)})
        assert "user.py" in {found.path for found in report.new_errors}, old
