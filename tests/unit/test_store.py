import json
from dataclasses import dataclass

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lsp_agent.config.home import Home
from lsp_agent.core.draft import FileChange, Shown
from lsp_agent.core.entries import Opened, Record, Requested, ToolRan
from lsp_agent.core.errors import UserError
from lsp_agent.core.json_names import ENTRY_KINDS, KEYS
from lsp_agent.core.messages import Attempt, Fault, Reply, ToolCall, ToolResult
from lsp_agent.store import Store
from lsp_agent.store import codec as codec_module
from lsp_agent.store.codec import Codec

TEXT = st.text(st.sampled_from('a\n\r"\\😀\u2028\udce9'), max_size=6)
MAYBE = st.none() | TEXT
NATIVE = st.dictionaries(st.sampled_from(["type", "x"]), MAYBE | st.lists(st.integers(), max_size=2))
REPLIES = st.builds(
    Reply, TEXT, TEXT, st.tuples(st.builds(ToolCall, TEXT, TEXT, TEXT)), TEXT, st.tuples(NATIVE)
)
ATTEMPTS = st.builds(Attempt, REPLIES | st.builds(Fault, st.just("retryable"), TEXT))
ENTRIES = st.builds(Requested, ATTEMPTS, st.none(), st.just(0.25), st.just(1.0), st.none()) | st.builds(
    ToolRan,
    st.builds(ToolResult, TEXT, TEXT),
    st.tuples(st.builds(FileChange, MAYBE, MAYBE, MAYBE, MAYBE)),
    st.tuples(st.builds(Shown, TEXT, MAYBE)),
)


@given(st.lists(ENTRIES, max_size=4))
def test_records_round_trip(entries):
    records, codec = [Record(1.5, entry) for entry in entries], Codec()

    assert list(Codec().decode(b"".join(map(codec.encode, records)).splitlines())) == records


def test_a_files_text_is_stored_once_also_after_reopening():
    record = Record(
        0, ToolRan(ToolResult("1", ""), (FileChange("a", "the text", None, None),), (Shown("a", "the text"),))
    )
    first, reopened = Codec().encode(record), Codec()
    list(reopened.decode(first.splitlines()))

    assert (first + reopened.encode(record)).count(b"the text") == 1


@pytest.mark.parametrize(
    ("line", "message"),
    [({"kind": "opened", "format": 3}, "newer lsp-agent"), ({"kind": "opened"}, "line 2 is damaged")],
)
async def test_a_log_that_cannot_be_read_is_left_alone(root, line, message):
    store = Store(Home.locate(), root)
    log = store.create()
    log.append(Record(0, Opened("id", "root", "terminal")))
    await log.close()
    log.file.write_bytes(content := log.file.read_bytes() + json.dumps(line).encode() + b"\ntorn")

    for _ in range(2):  # the first failure must release the lock
        with pytest.raises(UserError, match=message):
            store.reopen("last")
    assert log.file.read_bytes() == content


async def test_a_session_is_found_only_by_a_known_id(root):
    store = Store(Home.locate(), root)
    await store.create().close()

    with pytest.raises(UserError, match="no session"):
        store.reopen("../elsewhere")


def test_a_renamed_field_keeps_its_stored_key(monkeypatch):
    @dataclass(frozen=True)
    class Renamed:
        content: str
        outcome: Reply | Fault

    monkeypatch.setitem(KEYS, Renamed, {"text": "content", "result": "outcome"})
    monkeypatch.setitem(ENTRY_KINDS, "steered", Renamed)
    monkeypatch.setitem(codec_module._NAMES, Renamed, "steered")
    record = Record(0, Renamed("hi", Reply("m")))

    line = Codec().encode(record)

    assert json.loads(line) == {
        "kind": "steered",
        "at": 0,
        "format": 2,
        "text": "hi",
        "result": {"model": "m"},
    }
    assert list(Codec().decode([line])) == [record]
