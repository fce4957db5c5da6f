"""A process that turns texts into records. It ends when its input does, so it cannot outlive its parent."""

import gc
import marshal
import struct
import sys
from collections.abc import Sequence

from lsp_agent.symbols.languages import language_of
from lsp_agent.symbols.records import Record, record_of
from lsp_agent.system.processes import lower_our_priority

LENGTH = struct.Struct("<Q")


def framed(rows: Sequence[tuple[object, ...]]) -> bytes:
    data = marshal.dumps([tuple(row) for row in rows])
    return LENGTH.pack(len(data)) + data


def records_of(files: Sequence[tuple[str, str]]) -> list[Record]:
    """For each path and text."""
    return [record_of(lang, text) if (lang := language_of(path)) else Record() for path, text in files]


def _serve() -> None:
    requests, replies = sys.stdin.buffer, sys.stdout.buffer
    while header := requests.read(LENGTH.size):
        replies.write(framed(records_of(marshal.loads(requests.read(*LENGTH.unpack(header))))))
        replies.flush()


if __name__ == "__main__":
    lower_our_priority()
    gc.disable()  # records hold no cycles
    _serve()
