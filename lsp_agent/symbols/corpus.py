"""The records of a whole project, with the tables to look them up in. Immutable, so threads can share it."""

from array import array
from collections import defaultdict
from collections.abc import Mapping
from functools import cached_property, partial
from typing import Literal, TypeAlias, get_args

from lsp_agent.symbols.paths import module_name
from lsp_agent.symbols.records import Record
from lsp_agent.symbols.words import words_in

Field = Literal["words", "names", "exports", "imports", "uses", "module", "path_words"]

_Table: TypeAlias = "defaultdict[str, array[int]]"
_SMALLEST_REBUILD = 64


class _Segment:
    """Inverted tables over some files, which are numbered."""

    def __init__(self, records: Mapping[str, Record]) -> None:
        self.records = records
        self.paths = list(records)
        self.tables = {field: _table() for field in get_args(Field)}
        words = self.tables["words"]  # these have the word's count in the low byte, under the file's number
        for number, (path, record) in enumerate(records.items()):
            shifted = number << 8
            for word, count in zip(record.words.split(), record.counts, strict=True):
                words[word].append(shifted | count)
            for field, keys in _keys(path, record).items():
                table = self.tables[field]
                for key in keys:
                    table[key].append(number)

    def count(self, field: Field, key: str) -> int:
        return len(self.tables[field].get(key, ()))


def _table() -> _Table:
    return defaultdict(partial(array, "I"))


def _keys(path: str, record: Record) -> dict[Field, list[str] | set[str]]:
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
            path: posting & 0xFF
            for segment, hidden in self._layers
            for posting in segment.tables["words"].get(word, ())
            if (path := segment.paths[posting >> 8]) not in hidden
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
            for number in segment.tables[field].get(key, ())
            if (path := segment.paths[number]) not in hidden
        ]


def _applied(records: Mapping[str, Record], changes: Mapping[str, Record | None]) -> dict[str, Record]:
    return {path: record for path, record in {**records, **changes}.items() if record}
