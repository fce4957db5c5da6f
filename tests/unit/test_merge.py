import pytest
from hypothesis import given
from hypothesis import strategies as st

from lsp_agent.workspace.diff import apply_hunks, hunks_between
from lsp_agent.workspace.merge import merge

LINES = st.lists(st.sampled_from(["a\n", "b\n", "c\r\n", "\n", "d\n"]), max_size=12).map("".join)
TEXTS = st.builds(str.__add__, LINES, st.sampled_from(["", "", "end"]))


@pytest.mark.parametrize(
    ("base", "proposed", "current", "merged"),
    [
        pytest.param("a\nb\n", "a\nB\n", "top\na\nb\n", "top\na\nB\n", id="typing above"),
        pytest.param("a\nb\n", "a\nB\n", "A\nb\n", "A\nB\n", id="typing on the next line"),
        pytest.param("a\nb\n", "a\nB\n", "a\nnew\nb\n", "a\nnew\nB\n", id="a line opened right above"),
        pytest.param("a\nb\nc\n", "A\nb\nC\n", "A\nb\nc\n", "A\nb\nC\n", id="one hunk made by hand"),
        pytest.param("a\n", "a\nx\n", "top\na\nx\n", "top\na\nx\n", id="the same insertion"),
        pytest.param(
            "a\r\nb\nc\r\n", "a\r\nB\nc\r\n", "a\r\nb\r\nc\r\n", "a\r\nB\r\nc\r\n", id="evened line ends"
        ),
    ],
)
def test_changes_that_do_not_overlap_are_merged(base, proposed, current, merged):
    result = merge(base, proposed, current)

    assert (result.text, result.conflicts) == (merged, ())


@pytest.mark.parametrize(
    ("base", "proposed", "current"),
    [
        pytest.param("a\nb\n", "a\nB\n", "a\nbb\n", id="the same line"),
        pytest.param("a\n", "a\nx\n", "a\ny\n", id="insertions at one place"),
        pytest.param("a\nb\nc\n", "a\n", "a\nb\nnew\nc\n", id="typing inside a deletion"),
        pytest.param("a\n", "a\nx\n", "a", id="lines that would be joined"),
        pytest.param("a\n", None, "a\nmore\n", id="typing in a deleted file"),
        pytest.param("a\n", "b\n", None, id="the user deleted the file"),
        pytest.param(None, "ours\n", "theirs\n", id="both created it"),
    ],
)
def test_in_a_conflict_the_users_text_stands(base, proposed, current):
    result = merge(base, proposed, current)

    assert (result.text, len(result.conflicts)) == (current, 1)


@given(TEXTS, TEXTS)
def test_hunks_turn_one_text_into_the_other(old, new):
    assert apply_hunks(old, hunks_between(old, new)) == new


@given(LINES, TEXTS, st.data())
def test_a_line_that_the_user_typed_is_never_lost(base, proposed, data):
    lines = base.splitlines(keepends=True)
    start = data.draw(st.integers(0, len(lines)))
    lines[start : start + data.draw(st.integers(0, 2))] = ["typed\n"]

    assert merge(base, proposed, "".join(lines)).text.splitlines().count("typed") == 1
