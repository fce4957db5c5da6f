"""The records of a whole project, with the tables to look them up in. Immutable, so threads can share it."""

import struct
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import Any, Literal, TypeAlias, get_args

from lsp_agent.symbols.paths import module_name
from lsp_agent.symbols.records import Record
from lsp_agent.symbols.words import words_in

Field = Literal["words", "names", "exports", "imports", "uses", "module", "path_words"]

_Tables: TypeAlias = Mapping[str, Mapping[str, bytes | bytearray]]
_POSTING = struct.Struct("<IB")  # a file's number, and how often it has the key
_SMALLEST_REBUILD = 64


class _Segment:
    """Inverted tables over some files. The postings are bytes, which the garbage collector never visits."""

    def __init__(self, records: Mapping[str, Record], tables: _Tables | None = None) -> None:
        self.records = records
        self.paths = list(records)
        self.tables = tables or _inverted(records)

    def count(self, field: Field, key: str) -> int:
        return len(self.tables[field].get(key, b"")) // _POSTING.size

    def postings(self, field: Field, key: str) -> Iterator[tuple[int, int]]:
        return _POSTING.iter_unpack(self.tables[field].get(key, b""))


def _inverted(records: Mapping[str, Record]) -> _Tables:
    tables = {field: defaultdict[str, bytearray](bytearray) for field in get_args(Field)}
    for number, (path, record) in enumerate(records.items()):
        for word, count in zip(record.words.split(), record.counts, strict=True):
            tables["words"][word].extend(_POSTING.pack(number, count))
        once = _POSTING.pack(number, 1)
        for field, keys in _keys(path, record).items():
            for key in keys:
                tables[field][key].extend(once)
    return tables


def _keys(path: str, record: Record) -> dict[Field, Iterable[str]]:
    return {
        "names": set(record.names.splitlines()),
        "exports": record.exports.split(),
        "imports": record.imports.split(),
        "uses": record.uses.split(),
        "module": [module_name(path)],
        "path_words": set(words_in(path.rpartition(".")[0])),
    }


class Corpus:
    """A large segment that is seldom rebuilt, under a small one with the files that changed since.

    How the files are spread over the two depends on history, so callers must not depend on the order of
    what they look up.
    """

    def __init__(
        self, base: _Segment | None = None, changes: Mapping[str, Record | None] | None = None
    ) -> None:
        self._base = base or _Segment({})
        self._changes = changes or {}
        self._recent = _Segment({path: record for path, record in self._changes.items() if record})
        self._layers = [(self._base, set(self._changes)), (self._recent, set())]
        self._replaced = _Segment(
            {path: old for path in self._changes if (old := self._base.records.get(path))}
        )
        self.records = _applied(self._base.records, self._changes)

    @staticmethod
    def from_plain(plain: Mapping[str, Mapping[str, Any]]) -> "Corpus":
        records = {path: Record._make(row) for path, row in plain["records"].items()}
        changes = {path: row and Record._make(row) for path, row in plain["changes"].items()}
        return Corpus(_Segment(records, {field: plain[field] for field in get_args(Field)}), changes)

    def to_plain(self) -> dict[str, Mapping[str, object]]:
        """In types that marshal takes. Loading the tables is several times as fast as building them."""
        records = {path: tuple(record) for path, record in self._base.records.items()}
        changes = {path: record and tuple(record) for path, record in self._changes.items()}
        return {"records": records, "changes": changes, **self._base.tables}

    def updated(self, changes: Mapping[str, Record | None]) -> "Corpus":
        """With these files replaced. None deletes."""
        if not changes:
            return self
        if len({*self._changes, *changes}) > max(_SMALLEST_REBUILD, len(self._base.paths) // 50):
            return Corpus(_Segment(_applied(self.records, changes)))
        return self.overlaid(changes)

    def overlaid(self, changes: Mapping[str, Record | None]) -> "Corpus":
        """The same as `updated`, for changes that will not last: it never rebuilds."""
        return Corpus(self._base, {**self._changes, **changes})

    @cached_property
    def mean_length(self) -> float:
        return max(1, sum(record.length for record in self.records.values())) / max(1, len(self.records))

    @cached_property
    def names(self) -> list[str]:
        """Every name that is defined, and perhaps some that were."""
        return [name for segment, _ in self._layers for name in segment.tables["names"]]

    def occurrences(self, word: str) -> dict[str, int]:
        """How often each file has the word."""
        return {
            path: count
            for segment, hidden in self._layers
            for number, count in segment.postings("words", word)
            if (path := segment.paths[number]) not in hidden
        }

    def count(self, field: Field, key: str) -> int:
        """How many files have the key."""
        return (
            self._base.count(field, key) - self._replaced.count(field, key) + self._recent.count(field, key)
        )

    def having(self, field: Field, key: str) -> list[str]:
        return [
            path
            for segment, hidden in self._layers
            for number, _ in segment.postings(field, key)
            if (path := segment.paths[number]) not in hidden
        ]


def _applied(records: Mapping[str, Record], changes: Mapping[str, Record | None]) -> dict[str, Record]:
    return {path: record for path, record in {**records, **changes}.items() if record}
