"""Keeps commands' results on disk, by the content that they are about, for the next process. This blocks."""

import json
import os
import uuid
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from cattrs import BaseValidationError
from cattrs.preconf.json import make_converter

from lsp_agent import __version__
from lsp_agent.checkers.command import CommandSpec, Invocation
from lsp_agent.checkers.spec import Result
from lsp_agent.core.text import digest
from lsp_agent.project import FileSet
from lsp_agent.workspace.traversal import Stamp

_KEPT = 1000
_CONVERTER = make_converter()


class BaselineCache:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def get(self, key: str) -> Result | None:
        with suppress(OSError, ValueError, BaseValidationError):
            return _CONVERTER.structure(json.loads((self._folder / key).read_bytes()), Result)
        return None

    def put(self, key: str, result: Result) -> None:
        """A cache that cannot be written only costs time."""
        with suppress(OSError):
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            unfinished = self._folder / uuid.uuid4().hex
            unfinished.write_text(_CONVERTER.dumps(result), "utf-8")
            unfinished.replace(self._folder / key)
            entries = list(self._folder.iterdir())
            if len(entries) > _KEPT:
                for entry in sorted(entries, key=os.path.getmtime)[: _KEPT // 2]:
                    entry.unlink()


def content_key(spec: CommandSpec, invocation: Invocation) -> str:
    """A digest of the command, what is installed, and the text of each file that it may read."""
    checker, snapshot = invocation.checker, invocation.snapshot
    used = (package.path for package in checker.workspace.used_by(checker.package))
    relevant = FileSet((checker.package.path, *checker.check.files.folders, *checker.check.extended, *used))
    stamps = snapshot.listing().files
    overlays = spec.view(invocation).overlays()
    texts = {
        path: _file_digest(snapshot.root, path, stamp)
        for path, stamp in stamps.items()
        if spec.is_settings(path) or (spec.reads(path) and path in relevant)
    }
    texts |= {path: digest(text) for path, text in overlays.items() if spec.reads(path)}
    present = sorted(item for item in texts.items() if overlays.get(item[0], "") is not None)
    program = checker.program and (checker.program, checker.program.stat().st_mtime_ns)
    installed = spec.installed_stamp(checker, invocation.environment)
    command = (spec.name, spec.pattern, checker.check, program, [*spec.command_lines(invocation)])
    return digest(__version__, repr(command), repr(installed), repr(present))


@lru_cache(maxsize=2**16)
def _file_digest(root: Path, path: str, stamp: Stamp) -> str:
    with suppress(OSError):
        return digest((root / path).read_bytes().decode("utf-8-sig", "surrogateescape"))
    return ""
