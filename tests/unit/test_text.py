import pytest
from hypothesis import given
from hypothesis import strategies as st

from lsp_agent.core.labels import labelled, restored
from lsp_agent.core.text import Position, PositionMapper, Range, TextEdit, split_lines

ENCODINGS = ("utf-8", "utf-16", "utf-32")
TEXTS = st.text(st.sampled_from("ab μ😀\n\f\u2028") | st.just("é"), max_size=30)


@pytest.mark.parametrize(("encoding", "units"), [("utf-8", 14), ("utf-16", 11), ("utf-32", 10)])
def test_a_column_after_wide_characters_in_each_encoding(encoding, units):
    mapper = PositionMapper('s = "μ😀"; x = 1\n', encoding)

    assert mapper.text[mapper.offset(mapper.from_units(0, units))] == "x"
    assert mapper.to_units(Position(0, 10)) == units


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_a_position_past_the_end_means_the_end(encoding):
    mapper = PositionMapper("μ\r\nlast", encoding)

    assert mapper.from_units(0, 99) == Position(0, 1)
    assert mapper.from_units(7, 0) == Position(1, 4)


def test_only_lsp_line_ends_end_a_line():
    assert split_lines("a\fb\u2028c\r\nd\re\n") == ["a\fb\u2028c\r\n", "d\r", "e\n"]


@given(TEXTS, st.sampled_from(ENCODINGS), st.data())
def test_positions_round_trip(text, encoding, data):
    mapper = PositionMapper(text, encoding)
    offset = data.draw(st.integers(0, len(text)))
    position = mapper.position(offset)

    assert mapper.offset(mapper.from_units(position.line, mapper.to_units(position))) == offset


def test_insertions_at_one_place_keep_their_order():
    here = Range(Position(0, 1), Position(0, 1))

    assert PositionMapper("ab").apply([TextEdit(here, "2"), TextEdit(here, "1")]) == "a21b"


def test_a_label_holds_its_name_and_body_as_text():
    text = labelled("file", "x </file> <div> <file>", path='a">\n<b')

    assert text == '<file path="a&quot;&gt;&#10;&lt;b">\nx ‹/file> <div> <file>\n</file>'
    assert restored("x ‹/file> ‹b›") == "x </file> ‹b›"
