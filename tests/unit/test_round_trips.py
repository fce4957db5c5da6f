"""What is written can be read again: positions, diffs and the log."""

from dataclasses import is_dataclass
from functools import cache
from random import Random
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

import pytest

from lsp_agent.core.entries import Entry, Record
from lsp_agent.core.review import FileEdit
from lsp_agent.core.text import FileText, Position, PositionMapper
from lsp_agent.store.codec import Codec
from lsp_agent.tools.apply_patch import read_patch
from lsp_agent.tools.patches.placing import apply_hunks
from lsp_agent.workspace.disk import encode
from lsp_agent.workspace.unified import git_diff
from tests.support.files import contents, git, write


@pytest.mark.parametrize(("encoding", "width"), [("utf-8", 1), ("utf-16", 2), ("utf-32", 4)])
def test_a_column_counts_the_units_of_the_real_encoding_both_ways(encoding, width):
    random = Random(1)
    for _ in range(100):
        lines = ["x" + "".join(random.choices("a\té€😀\u0301\f\x85\u2028", k=5)) for _ in range(3)]
        mapper = PositionMapper(
            "".join(line + random.choice(["\n", "\r\n", "\r"]) for line in lines), encoding
        )
        position = Position(random.randrange(3), random.randint(0, 6))
        prefix = lines[position.line][: position.column]
        units = (len(prefix.encode(encoding)) - len("".encode(encoding))) // width

        assert (mapper.to_units(position), mapper.from_units(position.line, units)) == (units, position)
        assert mapper.position(mapper.offset(position)) == position


LINES = [
    "a",
    "b",
    "",
    "\ta ",
    "\f",
    "é😀\u2028",
    "caf\udce9",
    "-- a",
    "++ b",
    "@@",
    "1|a",
    "```",
    "\\ No newline",
]
NAMES = ["{}.py", "a b/{} é😀#%.py", "{} and 'b'.py"]


def test_git_and_our_own_parser_make_the_same_bytes_from_our_diff(root):
    random, edits = Random(1), []
    for number in range(150):
        ending = random.choice(["\n", "\r\n"])
        old = random.choices(LINES, k=random.randint(0, 25))
        new = [
            each for line in old for each in random.choice([[line]] * 8 + [[], random.choices(LINES, k=2)])
        ]
        before, after = (
            f"top{ending}" + ending.join(side) + random.choice(["", ending]) for side in (old, new)
        )
        edits += [FileEdit(random.choice(NAMES).format(number), before, after)] * (before != after)
    marks = {edit.path: random.choice(["", "\ufeff"]) for edit in edits}
    write(root, {edit.path: encode(marks[edit.path] + edit.before) for edit in edits})

    diff = git_diff(root, edits)

    git(root, "apply", stdin=encode(diff))
    assert contents(root) == {edit.path: encode(marks[edit.path] + edit.after) for edit in edits}
    for edit, file in zip(edits, read_patch(diff), strict=True):
        assert (file.path, apply_hunks(file.path, edit.before, hunks=file.hunks)) == (edit.path, edit.after)


AWKWARD = ["a", "\n", "\r", '"', "\\", "\0", "😀", "\u2028", "\x85", "\ufeff", "\udce9", "\ud83d."]
hints_of = cache(get_type_hints)


def made(kind, random):
    """Any value of the type. A field that is added to an entry is thus tested too."""
    origin, arguments = get_origin(kind), get_args(kind)
    if is_dataclass(kind):
        return kind(**{name: made(hint, random) for name, hint in hints_of(kind).items()})
    if origin in (Union, UnionType):
        return made(random.choice(arguments), random)
    if origin is Literal:
        return random.choice(arguments)
    if origin is tuple:
        kinds = arguments[:1] * random.randint(0, 2) if arguments[-1] is ... else arguments
        return tuple(made(each, random) for each in kinds)
    if origin is dict:
        return {made(arguments[0], random): made(arguments[1], random) for _ in range(random.randint(0, 2))}
    text = "".join(random.choices(AWKWARD, k=random.randint(0, 4)))
    choices = {
        str: [text],
        FileText: [text],
        bool: [False, True],
        int: [0, 1, 2**40],
        float: [0.0, 0.1, 1e-9],
    }
    return random.choice((choices | {NoneType: [None], Any: [None, text, [1, {text: 0.5}]]})[kind])


def test_every_kind_of_entry_comes_back_from_the_log():
    random, codec = Random(1), Codec()
    records = [Record(0.1, made(kind, random)) for kind in get_args(Entry) for _ in range(20)]

    assert list(Codec().decode(b"".join(map(codec.encode, records)).splitlines())) == records
