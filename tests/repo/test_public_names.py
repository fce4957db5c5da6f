"""Python's names can change freely. Those in the log, the JSON output and the protocol only ever grow."""

import re
from dataclasses import fields, is_dataclass
from typing import get_args, get_type_hints

import pytest

from lsp_agent.core.entries import Entry
from lsp_agent.core.json_names import ENTRY_KINDS, KEYS, MESSAGE_KINDS
from lsp_agent.core.messages import Message
from scripts.public_names import public_names
from tests.support.environment import REPOSITORY

# By store/format1.py.
CONVERTED = re.compile(r"log (\w+\.changes\.(path|moved_from|moved_base)|requested\..*kind=passing)")


def classes_in(hint):
    return {hint} if is_dataclass(hint) else {kind for part in get_args(hint) for kind in classes_in(part)}


def test_every_entry_and_message_has_a_kind():
    assert set(ENTRY_KINDS.values()) == set(get_args(Entry)) <= KEYS.keys()
    assert MESSAGE_KINDS.keys() == set(get_args(Message))


@pytest.mark.parametrize("kind", KEYS, ids=lambda kind: kind.__name__)
def test_every_field_has_one_key(kind):
    inner = {each for hint in get_type_hints(kind).values() for each in classes_in(hint)}

    assert sorted(KEYS[kind].values()) == sorted(field.name for field in fields(kind)), "see json_names.py"
    assert inner - KEYS.keys() == set(), "see json_names.py"


@pytest.mark.parametrize(
    "file", sorted(REPOSITORY.glob("tests/formats/*/names.txt")), ids=lambda file: file.parent.name
)
def test_no_name_of_a_release_is_lost(file):
    lost = set(file.read_text("utf-8").splitlines()) - set(public_names())

    assert {name for name in lost if not CONVERTED.fullmatch(name)} == set()
