"""Records to lines of JSON and back. docs/sessions.md describes the format."""

import json
from collections.abc import Iterable, Iterator
from contextvars import ContextVar
from typing import Any

from cattrs import BaseValidationError, Converter
from cattrs.gen import make_dict_structure_fn, make_dict_unstructure_fn, override

from lsp_agent.core.entries import Record
from lsp_agent.core.json_names import ENTRY_KINDS, KEYS
from lsp_agent.core.messages import Json
from lsp_agent.core.text import FileText, digest
from lsp_agent.store.format1 import Format1

FORMAT = 2

_NAMES = {kind: name for name, kind in ENTRY_KINDS.items()}

# All logs share one converter, which takes longer to warm up than a fix does.
_CODEC = ContextVar["Codec"]("codec")
_CONVERTER = Converter(omit_if_default=True)
_CONVERTER.register_unstructure_hook(FileText, lambda text: _CODEC.get().text_id(text))
_CONVERTER.register_structure_hook(FileText, lambda name, _: _CODEC.get().texts[name])


def _renames(kind: type) -> dict[str, Any]:
    return {attribute: override(rename=key) for key, attribute in KEYS[kind].items()}


_CONVERTER.register_unstructure_hook_factory(
    lambda kind: kind in KEYS,
    lambda kind: make_dict_unstructure_fn(kind, _CONVERTER, _cattrs_omit_if_default=True, **_renames(kind)),
)
_CONVERTER.register_structure_hook_factory(
    lambda kind: kind in KEYS, lambda kind: make_dict_structure_fn(kind, _CONVERTER, **_renames(kind))
)


class Unreadable(Exception):
    pass


class Codec:
    """For one log. Each distinct file text is written once, on a line of its own, and then named by id."""

    def __init__(self) -> None:
        self.texts: dict[str, FileText] = {}  # while decoding
        self._written: set[str] = set()
        self._pending: list[Json] = []
        self._format = 0  # of the entries from here on
        self._format1 = Format1()

    def encode(self, record: Record) -> bytes:
        head: Json = {"kind": _NAMES[type(record.entry)], "at": record.at}
        if self._format != FORMAT:  # a new log, or an older one that carries on
            head["format"] = self._format = FORMAT
        _CODEC.set(self)
        line = head | _CONVERTER.unstructure(record.entry)
        lines, self._pending = [*self._pending, line], []
        return "".join(json.dumps(line, separators=(",", ":")) + "\n" for line in lines).encode()

    def decode(self, lines: Iterable[bytes]) -> Iterator[Record]:
        for number, line in enumerate(lines, 1):
            try:
                if record := self._record(json.loads(line)):
                    yield record
            except (ValueError, LookupError, TypeError, AttributeError, BaseValidationError) as error:
                raise Unreadable(f"line {number} is damaged") from error
        self._written.update(self.texts)
        self.texts.clear()

    def _record(self, fields: dict[str, Any]) -> Record | None:
        if fields.get("format", FORMAT) > FORMAT:
            raise Unreadable(f"it has format {fields['format']}, from a newer lsp-agent; upgrade to open it")
        if fields["kind"] not in (*ENTRY_KINDS, "text"):
            raise Unreadable(
                f"it has the entry {fields['kind']!r}, from a newer lsp-agent; upgrade to open it"
            )
        if fields["kind"] == "text":
            self.texts[fields["id"]] = FileText(fields["text"])
            return None
        self._format = fields.get("format", self._format)
        if self._format == 1:
            fields = self._format1.converted(fields)
        _CODEC.set(self)
        return Record(fields["at"], _CONVERTER.structure(fields, ENTRY_KINDS[fields["kind"]]))

    def text_id(self, text: FileText) -> str:
        name = digest(text)
        if name not in self._written:
            self._written.add(name)
            self._pending.append({"kind": "text", "id": name, "text": text})
        return name
