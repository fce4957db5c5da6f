import pytest

from lsp_agent.core.text import Position, Range
from lsp_agent.symbols.outline import definitions, imports, outline_text, references
from lsp_agent.symbols.tags import MAX_DEFINITIONS, MAX_PARSED_BYTES


@pytest.mark.parametrize(
    ("path", "text", "header", "end"),
    [
        ("a.py", "\n@cache\ndef f(\n    a,\n):\n    # why\n    pass\n", range(1, 5), Position(6, 8)),
        ("a.py", "\nf = [\n    1,\n]\n", range(1, 2), Position(3, 1)),
        ("a.ts", "\n@Pure\nexport class f\n  extends B\n{\n}\n", range(1, 4), Position(5, 1)),
        ("a.ts", "\nexport const f = (\n  a,\n) => {\n};\n", range(1, 4), Position(4, 2)),
        ("a.rs", "\n#[test]\n#[inline]\nfn f() {\n}\n", range(1, 4), Position(4, 1)),
        ("a.go", "\ntype f struct {\n}\n", range(1, 2), Position(2, 1)),
        ("a.cpp", "\ntemplate <class T>\nT f()\n{\n}\n", range(1, 3), Position(4, 1)),
        ("a.c", "\nint f(int a,\n      int b);\n", range(1, 3), Position(2, 13)),
        ("a.rb", "\ndef f(a)\nend\n", range(1, 2), Position(2, 3)),
        ("a.lua", "\nlocal f = function(a)\nend\n", range(1, 2), Position(2, 3)),
    ],
)
def test_a_definition_runs_from_its_decorators_and_its_header_stops_before_the_body(path, text, header, end):
    (found,) = definitions(path, text)
    assert (found.name, found.header, found.range) == ("f", header, Range(Position(1, 0), end))


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_positions_count_code_points_and_the_lines_of_an_editor(ending):
    text = ending.join(["# \udcff", "face = '😀'; größe = measure(face)", ""])
    assert [found.name_position for found in definitions("a.py", text)] == [Position(1, 0), Position(1, 12)]
    assert [use.position for use in references("a.py", text)] == [Position(1, 20), Position(1, 28)]


def test_a_local_hides_a_name_only_inside_its_own_function():
    text = "def a(limit):\n    return lambda: limit + cart.limit\ndef b():\n    return limit\n"
    uses = [use.position for use in references("a.py", text) if use.name == "limit"]
    assert uses == [Position(1, 32), Position(3, 11)]


def test_a_class_inside_a_function_keeps_its_fields():
    found = definitions("a.py", "def make():\n    local = 1\n    class Row:\n        size = 1\n")
    assert [(d.qualified_name, d.depth) for d in found] == [
        ("make", 0),
        ("make.Row", 1),
        ("make.Row.size", 2),
    ]


def test_the_outline_has_one_numbered_line_for_each_signature():
    text = "a, b = 1, 2\nclass Cart:\n  @cache\n  def add(\n    self,\n    item,\n  ):\n    pass\n"
    assert outline_text("a.py", text) == "1|a, b = 1, 2\n2|class Cart:\n4|  def add(self, item):"


def test_a_long_signature_is_cut():
    line = outline_text("a.py", f"def f({'argument, ' * 90}): ...\n")
    assert len(line) < 170
    assert line.endswith("…")


def test_definitions_around_broken_syntax_are_found():
    text = "def before(): ...\nx = = )\ndef after(): ...\n"
    assert {"before", "after"} <= {found.name for found in definitions("a.py", text)}


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("notes.txt", "import a\ndef f(): a\n"),
        ("a.min.js", "import 'a';" + "function f(){g()};" * 1000),
        ("huge.py", "import a\ndef f(): a\n" + "#\n" * MAX_PARSED_BYTES),
    ],
    ids=["no grammar", "minified", "huge"],
)
def test_a_file_that_is_not_parsed_has_nothing(path, text):
    assert not any(ask(path, text) for ask in (definitions, references, imports, outline_text))


def test_the_definitions_of_one_file_are_bounded():
    assert len(definitions("a.py", "A = 1\n" * (MAX_DEFINITIONS + 1))) == MAX_DEFINITIONS
