"""One session's file, held by one process."""

import asyncio
import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Literal

from filelock import FileLock, Timeout

from lsp_agent.core.entries import Record
from lsp_agent.core.errors import UserError
from lsp_agent.store.codec import Codec, Unreadable

Mark = Literal["pending", "writing"]  # an editor's review is pending; files are being written


class SessionBusy(UserError):
    pass


def read_records(file: Path, codec: Codec) -> tuple[list[Record], int]:
    """The records, and how many bytes they take. A last line that a crash cut short is left out."""
    data = file.read_bytes()
    whole = data.rfind(b"\n") + 1
    try:
        return list(codec.decode(data[:whole].splitlines())), whole
    except Unreadable as error:
        raise UserError(f"{file} cannot be opened: {error}.") from error


class Log:
    """Opening blocks. Appending does not: one thread writes the records in order."""

    def __init__(self, file: Path) -> None:
        self.file = file
        self._codec = Codec()
        self._failure: OSError | None = None
        self._lock = FileLock(file.with_suffix(".lock"), blocking=False, thread_local=False)
        try:
            self._lock.acquire()
        except Timeout as error:
            raise SessionBusy(f"The session {file.stem} is open in another window.") from error
        try:
            file.touch(mode=0o600)
            self._earlier, whole = read_records(file, self._codec)
            if whole < file.stat().st_size:
                os.truncate(file, whole)
        except BaseException:
            self._lock.release()
            raise
        self._writer = ThreadPoolExecutor(1, thread_name_prefix="log")

    def take_earlier(self) -> list[Record]:
        """What the file held on opening. It is handed over once, so that old file texts can be freed."""
        earlier, self._earlier = self._earlier, []
        return earlier

    def append(self, record: Record) -> None:
        self._writer.submit(self._write, record)

    def mark(self, mark: Mark, is_set: bool) -> None:
        """Lets the next start find the sessions that need attention, without reading every log."""
        marker = self.file.with_suffix(f".{mark}")
        self._writer.submit(marker.touch if is_set else lambda: marker.unlink(missing_ok=True))

    async def flush(self) -> OSError | None:
        """Wait until all is written. Gives the error that ended the writing, if one did."""
        await asyncio.wrap_future(self._writer.submit(lambda: None))
        return self._failure

    async def close(self, *, discard: bool = False) -> None:
        released = self._writer.submit(self._discard if discard else self._lock.release)
        self._writer.shutdown(wait=False)
        await asyncio.shield(asyncio.wrap_future(released))

    def _discard(self) -> None:
        with suppress(OSError):
            self.file.unlink()
        self._lock.release()
        with suppress(OSError):  # on Windows the release has removed it
            Path(self._lock.lock_file).unlink()

    def _write(self, record: Record) -> None:
        if self._failure:  # a log that stops is still a session; one with a hole is not
            return
        try:
            with self.file.open("ab") as stream:
                stream.write(self._codec.encode(record))
        except OSError as error:
            self._failure = error
