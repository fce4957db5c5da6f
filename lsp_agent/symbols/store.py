"""One project's records in SQLite, by content. Only a cache: whatever goes wrong with it costs only time."""

import marshal
import sqlite3
import sys
import threading
import time
import zlib
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from functools import cache
from importlib import metadata
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

from lsp_agent.core.text import digest
from lsp_agent.symbols.languages import LANGUAGES
from lsp_agent.symbols.records import Record
from lsp_agent.workspace.traversal import Stamp

SPARE_RECORDS = 2000  # of texts that have gone, for the way back to another branch
_UNUSED_SECONDS = 30 * 24 * 3600
_SCHEMA = """
PRAGMA auto_vacuum = FULL;
PRAGMA journal_mode = WAL;
PRAGMA journal_size_limit = 4000000;
PRAGMA synchronous = OFF;
CREATE TABLE IF NOT EXISTS records (key TEXT PRIMARY KEY, checksum INTEGER, data BLOB);
CREATE TABLE IF NOT EXISTS files (path BLOB PRIMARY KEY, stamp TEXT, key TEXT) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS checkpoint (checksum INTEGER, data BLOB);
"""
_MAKERS = ("corpus", "index", "languages", "paths", "records", "shapes", "store", "tags", "words")
_ITEMS_AT_ONCE = 1000  # marshal stops every other thread while it runs
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)
_REBUILT = "The symbol cache was damaged, and has been built again."

T = TypeVar("T")


class Store:
    def __init__(self, root: Path, folder: Path) -> None:
        self.trouble: str | None = None
        self._root = root
        self._folder = folder
        self._connection: sqlite3.Connection | None = None
        self._is_closed = False
        self._lock = threading.Lock()

    def unchanged(self, stamps: Mapping[str, Stamp]) -> dict[str, Record]:
        """The records of those files that had the same stamp when they were last indexed."""
        sql = "SELECT checksum, data FROM files JOIN records USING (key) WHERE path = ? AND stamp = ?"
        return self._fetch(sql, {path: (_bytes(path), repr(stamp)) for path, stamp in stamps.items()})

    def records(self, keys: Collection[str]) -> dict[str, Record]:
        return self._fetch("SELECT checksum, data FROM records WHERE key = ?", {key: (key,) for key in keys})

    def save(self, files: Mapping[str, tuple[Stamp, str]], records: Mapping[str, Record]) -> None:
        """Note each file's stamp and key, and the record of each new key."""
        packed = {key: marshal.dumps(tuple(record)) for key, record in records.items()}

        def write(database: sqlite3.Connection) -> None:
            rows = ((key, zlib.crc32(data), data) for key, data in packed.items())
            database.executemany("REPLACE INTO records VALUES (?, ?, ?)", rows)
            stamps = ((_bytes(path), repr(stamp), key) for path, (stamp, key) in files.items())
            database.executemany("REPLACE INTO files VALUES (?, ?, ?)", stamps)

        self._attempt(write)

    def checkpoint(self) -> dict[str, dict[str, Any]] | None:
        """What was last given to `save_checkpoint`, if all of it is intact."""

        def read(database: sqlite3.Connection) -> dict[str, dict[str, Any]] | None:
            parts = defaultdict[str, dict[str, Any]](dict)
            for checksum, data in database.execute("SELECT * FROM checkpoint ORDER BY rowid"):
                if not self._is_intact(checksum, data):
                    return None
                name, items = marshal.loads(data)
                parts[name].update(items)
            return parts

        return self._attempt(read)

    def save_checkpoint(self, parts: Mapping[str, Mapping[str, object]]) -> None:
        def write(database: sqlite3.Connection) -> None:
            database.execute("DELETE FROM checkpoint")
            rows = ((zlib.crc32(data), data) for data in _chunks(parts))
            database.executemany("INSERT INTO checkpoint VALUES (?, ?)", rows)

        self._attempt(write)

    def prune(self, paths: Collection[str]) -> None:
        """Forget all other files, and all but the newest of the records that no file has."""

        def delete(database: sqlite3.Connection) -> None:
            gone = {path for (path,) in database.execute("SELECT path FROM files")} - set(map(_bytes, paths))
            database.executemany("DELETE FROM files WHERE path = ?", zip(gone))
            spare = "SELECT rowid FROM records WHERE key NOT IN (SELECT key FROM files) ORDER BY rowid DESC"
            database.execute(f"DELETE FROM records WHERE rowid IN ({spare} LIMIT -1 OFFSET {SPARE_RECORDS})")

        self._attempt(delete)

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            self._disconnect()

    def _fetch(self, sql: str, arguments: Mapping[str, tuple[object, ...]]) -> dict[str, Record]:
        def read(database: sqlite3.Connection) -> dict[str, Record]:
            database.execute("BEGIN")
            return {
                name: Record._make(marshal.loads(data))
                for name, values in arguments.items()
                for checksum, data in database.execute(sql, values)
                if self._is_intact(checksum, data)
            }

        return self._attempt(read) or {}

    def _attempt(self, transaction: Callable[[sqlite3.Connection], T]) -> T | None:
        with self._lock:
            if self._is_closed:
                return None
            try:
                self._connection = self._connection or self._connect()
                with self._connection:
                    return transaction(self._connection)
            except (sqlite3.Error, OSError) as error:
                self._disconnect()
                if (getattr(error, "sqlite_errorcode", 0) & 0xFF) in _DAMAGE:
                    _remove(self._file())
                    self.trouble = self.trouble or _REBUILT
                self.trouble = self.trouble or f"The symbol map cannot be kept in {self._folder}: {error}."
                return None

    def _is_intact(self, checksum: object, data: object) -> bool:
        if not (is_intact := isinstance(data, bytes) and zlib.crc32(data) == checksum):
            self.trouble = self.trouble or _REBUILT
        return is_intact

    def _connect(self) -> sqlite3.Connection:
        file = self._file()
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        file.touch(mode=0o600)
        for other in self._folder.glob("*.sqlite"):
            with suppress(OSError):
                if other.stat().st_mtime < time.time() - _UNUSED_SECONDS:
                    _remove(other)
        connection = sqlite3.connect(file, check_same_thread=False)
        try:
            connection.executescript(_SCHEMA)
        except sqlite3.Error:
            connection.close()
            raise
        return connection

    def _disconnect(self) -> None:
        if self._connection:
            self._connection.close()
            self._connection = None

    def _file(self) -> Path:
        return self._folder / f"{digest(str(self._root), _version())}.sqlite"


def _chunks(parts: Mapping[str, Mapping[str, object]]) -> Iterator[bytes]:
    for name, part in parts.items():
        items = iter(part.items())
        while chunk := dict(islice(items, _ITEMS_AT_ONCE)):
            yield marshal.dumps((name, chunk))


def _bytes(path: str) -> bytes:
    return path.encode("utf-8", "surrogatepass")


def _remove(database: Path) -> None:
    for ending in ("", "-wal", "-shm"):
        with suppress(OSError):
            Path(f"{database}{ending}").unlink()


@cache
def _version() -> str:
    """Changes with anything that a record is made by, so that nobody has to remember to raise it."""
    package = Path(__file__).parent
    makers = [package / f"{name}.py" for name in _MAKERS]
    texts = [file.read_text("utf-8") for file in (*makers, *sorted(package.glob("queries/*.*")))]
    wheels = sorted({"tree_sitter", *(language.module for language in LANGUAGES)})
    return digest(sys.implementation.cache_tag, *texts, *map(metadata.version, wheels))
