import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from lsp_agent.core.errors import ToolError
from lsp_agent.tools.editing.replacing import replace_text


def edited(text, old, new, everywhere=False):
    return replace_text("a.py", text, old=old, new=new, everywhere=everywhere)


def refused(text, old, new="  changed"):
    with pytest.raises(ToolError) as caught:
        edited(text, old, new)
    return caught.value


def table(cases):
    return pytest.mark.parametrize(("text", "old", "new", "expected"), cases.values(), ids=list(cases))


@table(
    {
        "LF for CRLF": ("a\r\nb\r\n", "a\nb", "a\nc\nd", "a\r\nc\r\nd\r\n"),
        "CRLF for LF": ("a\nb\n", "a\r\nb\r\n", "a\r\nc\r\n", "a\nc\n"),
        "no bare LF": ("a\r\nb\r\n", "a\nb\n", "a\nb\nc\n", "a\r\nb\r\nc\r\n"),
        "mixed, one line": ("a\r\nb\nc\rd\n", "b", "B", "a\r\nB\nc\rd\n"),
        "mixed, all quoted": ("a\r\nb\nc\rd\n", "a\nb\nc\nd", "a\nB\nc\nd", "a\r\nB\nc\rd\n"),
        "no final newline": ("a\r\nb", "b\n", "b\nc\n", "a\r\nb\r\nc"),
        "final newline forgotten": ("a\nb\n", "b\n", "c", "a\nc\n"),
        "final newline added on purpose": ("a\nb", "b", "b\n", "a\nb\n"),
        "final newline removed on purpose": ("a\nb\n", "b\n", "b", "a\nb"),
        "whole file emptied": ("a\n", "a\n", "", ""),
        "form feed": ("a\fb\u2028c\nd\n", "d", "e", "a\fb\u2028c\ne\n"),
    }
)
def test_line_ends_stay_the_files_own(text, old, new, expected):
    assert edited(text, old, new) == expected


@table(
    {
        "blanks in the file": ("a  \nb\t\nc\n", "a\nb\nc", "a\nb\nC", "a  \nb\t\nC\n"),
        "blanks in the quotation": ("a\nb\n", "a \nb ", "a \nB", "a\nB\n"),
        "blanks on a moved line": ("a\nb\n", "a \nb ", "b \na ", "b\na\n"),
        "blanks removed on purpose": ("a  \nb\n", "a  \n", "a\n", "a\nb\n"),
        "curled quotes": ('say("hi")\n', "say(“hi”)", "say(“hi”, “you”)", 'say("hi", "you")\n'),
        "an apostrophe shows it": ("a's\n", "a’s", "a’s ‘b’", "a's 'b'\n"),
        "flattened quotes": ("s = “it’s” + a\n", '"it\'s" + a', '"it\'s" + b', "s = “it’s” + b\n"),
        "quotes added on purpose": ("s = a\n", "a", "'“a”'", "s = '“a”'\n"),
        "byte on a kept line": (
            "# caf\udce9\nx = 1\n",
            "# caf\ufffd\nx = 1",
            "# caf\ufffd\ny",
            "# caf\udce9\ny\n",
        ),
        "byte on a changed line": ("x = 1 # \udce9\n", "1 # \ufffd", "22 # \ufffd", "x = 22 # \udce9\n"),
        "byte mended": ("caf\udce9\n", "caf\ufffd", "café", "café\n"),
        "neutralised tag": (
            "<output>1</output>\n",
            "1‹/output>",
            "2‹/output>‹output for=a>",
            "<output>2</output><output for=a>\n",
        ),
        "real guillemet": ("‹/file> 1\n", "‹/file> 1", "‹/file> 2", "‹/file> 2\n"),
        "line numbers": ("a\n  b\nc\n", "2|  b\n3|c", "2|  B\n  added\n3|c", "a\n  B\n  added\nc\n"),
        "numbers that are data": ("1|ann\n2|bob\n", "2|bob", "2|rob", "1|ann\n2|rob\n"),
    }
)
def test_slips_in_copying_are_forgiven_and_never_written(text, old, new, expected):
    assert edited(text, old, new) == expected


@table(
    {
        "a level short": (
            "    if a:\n        b\n",
            "if a:\n    b",
            "if a:\n    b\n    c",
            "    if a:\n        b\n        c\n",
        ),
        "a level too deep": ("if a:\n  b\n", "  if a:\n    b\n", "  if z:\n    c\n", "if z:\n  c\n"),
        "one line a level short": ("        a\n", "    a", "    a\n    b", "        a\n        b\n"),
        "blank lines stay empty": ("    a\n    b\n", "a\nb", "a\n\nb", "    a\n\n    b\n"),
        "spaces for tabs": (
            "f {\n\ta\n}\n",
            "f {\n    a\n}",
            "f {\n    g {\n        a\n    }\n}",
            "f {\n\tg {\n\t\ta\n\t}\n}\n",
        ),
        "two spaces for tabs": (
            "\tif a\n\t\tb\n",
            "  if a\n    b",
            "  if a\n    if b\n      c",
            "\tif a\n\t\tif b\n\t\t\tc\n",
        ),
        "spaces for tabs, a level short": ("\t\ta\n", "    a", "    if b\n        a", "\t\tif b\n\t\t\ta\n"),
        "alignment after tabs": ("\ta\n", "    a", "    /*\n     */", "\t/*\n\t */\n"),
        "tabs for spaces": ("if a:\n    b\n", "if a:\n\tb", "if a:\n\tb\n\tc", "if a:\n    b\n    c\n"),
        "spaces only in new": ("f {\n\ta\n}\ng {}\n", "g {}", "g {\n    b\n}", "f {\n\ta\n}\ng {\n\tb\n}\n"),
        "tabs replaced on purpose": ("if a:\n\tb\n", "\tb", "    b", "if a:\n    b\n"),
        "first line bare": (
            "\tif a\n\t\tb\n",
            "if a\n        b",
            "if z\n        b\n    c",
            "\tif z\n\t\tb\n\tc\n",
        ),
        "from the middle of a line": (
            "x = f(\n\ta)\n",
            "f(\n    a)",
            "g(\n    a,\n    b)",
            "x = g(\n\ta,\n\tb)\n",
        ),
        "exact before tolerant": ("a\nb\n  a\n  b\n", "a\nb", "c", "c\n  a\n  b\n"),
        "a line deleted without its indentation": ("\ta\n\tb\n", "a\n", "", "\tb\n"),
        "a level too deep among tabs": (
            "f {\n\ta\n\ta\n}\ns = `\n  b`\n",
            "\tf {",
            "\tf {\n\t\tc",
            "f {\n\tc\n\ta\n\ta\n}\ns = `\n  b`\n",
        ),
        "spaces in a string among tabs": ("\ta\n", "\t\ta", "\t\ta(`\n\t    b`)", "\ta(`\n    b`)\n"),
        "already made": ("        a\n", "    a", "        a", "        a\n"),
    }
)
def test_indentation_follows_the_file(text, old, new, expected):
    assert edited(text, old, new) == expected


@pytest.mark.parametrize(
    ("text", "old", "new"),
    [
        ("if a:\n    b\nc\n", "if a:\n    b\n    c", "z"),  # other nesting is other code
        ("if a:\n    b\n", "if a:\nb", "z"),
        ("max = 1\n", "    x = 1", "z"),
        ("\tx = 10\n", "    x = 1", "z"),
        ("foobar\n", "foo ", "z"),
        ("4|bob\n", "3|bob", "3|rob"),
        ("a\n", "    a", "    a\nb"),  # there is no level left of the margin
        ("a\n\nb\n", "  \n", "z"),
        ("", "a", "z"),
    ],
)
def test_what_is_merely_alike_does_not_match(text, old, new):
    assert refused(text, old, new).error_type == "no_match"


@pytest.mark.parametrize(
    ("text", "old", "where"),
    [
        ("a\nb\nc\na\nb\n", "a\nb", "2 times, at lines 1, 4."),
        ("a\r\nb\r\na\nb\n", "a\nb", "2 times, at lines 1, 3."),
        ("  a\n  b\n\ta\n\tb\n", "a\nb", "2 times, at lines 1, 3."),
        ("a\na\na\n", "a\na", "2 times, at lines 1, 2."),
        ("a\na", "a\n", "2 times, at lines 1, 2."),
        ("    a\nb\n  a\n", "1|  a", "2 times, at lines 1, 3."),
        ("  a\n\n      a\n\n", "    a\n\n", "2 times, at lines 1, 3."),
        ("  a\n    a\n", "    a ", "2 times, at lines 1, 2."),
        ("a + a + a\n", "a", "3 times, at line 1."),
    ],
)
def test_twins_are_refused_with_their_lines(text, old, where):
    refusal = refused(text, old)
    assert (refusal.error_type, refusal.line) == ("ambiguous_match", 1)
    assert refusal.message.endswith(where)


def test_countless_twins_are_not_all_listed():
    refusal = refused("0,0\n" * 100_000, "0")
    assert "more than 100 times, at lines 1, 2, 3" in refusal.message
    assert len(refusal.message) < 1000


def test_all_replaces_each_match_in_its_own_style():
    assert (
        edited("  a\r\n  b\r\n\ta\n\tb\n", "a\nb", "a\nc\nb", True) == "  a\r\n  c\r\n  b\r\n\ta\n\tc\n\tb\n"
    )
    assert edited("aaa\n", "aa", "b", True) == "ba\n"


def test_a_miss_shows_the_nearest_passage_even_in_a_large_file():
    text = "".join(
        f"def handler_{n}(request):\n    return respond(request, status={n})\n" for n in range(20_000)
    )
    refusal = refused(text, "def handler_12345(req):\n    return respond(req, status=12345)")
    assert refusal.line == 24691
    assert (
        "24691|def handler_12345(request):\n24692|    return respond(request, status=12345)"
        in refusal.message
    )


def test_a_miss_finds_part_of_a_line_and_offers_nothing_unlike():
    text = "import os\ntotal = sum(item.price * item.count for item in cart.items if item.count)\n"
    assert refused(text, "item.prise * item.count").line == 2
    assert "<file" not in refused(text, "while True: yield 42").message


BODY = "def f():\n    a = 1\n    b = 2\n    return a + b\n"


@pytest.mark.parametrize(
    "line",
    [
        "# ... rest of the function stays the same ...",
        "// ... existing code ...",
        "/* rest of the code */",
        "{/* other fields unchanged */}",
        "<!-- existing content here -->",
        "# (the rest remains the same)",
        "# …",
        "pass  # rest unchanged",
        "... rest unchanged",
        "-- omitted for brevity",
    ],
)
def test_a_placeholder_never_replaces_code(line):
    assert refused(BODY, BODY, f"def f():\n    a = 5\n    {line}\n").error_type == "placeholder"


@pytest.mark.parametrize(
    "line",
    ["...", "...rest,", "# Existing users keep the old price.", "# Wait for the lock...", "x = '# ...'"],
)
def test_real_code_and_comments_are_not_placeholders(line):
    assert edited(BODY, BODY, f"def f():\n    {line}\n") == f"def f():\n    {line}\n"


def test_a_placeholder_never_replaces_lines_that_also_stand_elsewhere():
    old = "if a {\n\tb()\n}\nif c {\n\tb()\n}\n"
    assert refused(old, old, "if a {\n\tb()\n}\nif c {\n\t// ...\n}\n").error_type == "placeholder"


def test_a_placeholder_that_the_file_has_may_stay():
    assert edited("# ...\na = 1\n", "# ...\na = 1", "# ...\na = 2") == "# ...\na = 2\n"


FILLER = st.text("ab \t\r\n“\udce9", max_size=20)
CODE = st.lists(st.tuples(st.integers(0, 3), st.sampled_from(["x", "y = 1", "z()"])), min_size=1, max_size=5)


def laid_out(code, unit, ending, levels=0):
    return "".join(f"{unit * (depth + levels)}{line}{ending}" for depth, line in code)


@given(FILLER, FILLER, st.text("xyz \t\n", max_size=8), st.text("xyz \t\n", max_size=8))
def test_nothing_outside_the_match_changes(before, after, old, new):
    result = edited(f"{before}[{old}]{after}", f"[{old}]", f"[{new}]")
    assert result.startswith(f"{before}[")
    assert result.endswith(f"]{after}")
    assert result[len(before) : len(result) - len(after)].split() == f"[{new}]".split()


@given(CODE, CODE, st.sampled_from(["\t", "    "]), st.sampled_from(["\n", "\r\n"]), st.integers(0, 2))
def test_code_sent_with_spaces_at_the_margin_lands_in_the_files_style(old, new, unit, ending, levels):
    assume(old != new)
    old, new = ([(0, "begin"), (1, "first"), *code] for code in (old, new))
    result = edited(
        laid_out(old, unit, ending, levels), laid_out(old, "    ", "\n"), laid_out(new, "    ", "\n")
    )
    assert result == laid_out(new, unit, ending, levels)


@given(FILLER, st.text("ab \t\r\n“\ufffd1|", min_size=1, max_size=6), FILLER, st.booleans())
def test_any_edit_is_made_or_refused(text, old, new, everywhere):
    try:
        assert isinstance(edited(text, old, new, everywhere), str)
    except ToolError as refusal:
        assert refusal.error_type in ("no_match", "ambiguous_match")
