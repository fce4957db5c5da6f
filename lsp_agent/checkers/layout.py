"""What a project's files say that it uses, and where those programs are. These calls read the disk."""

import fnmatch
import json
import os
import re
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from lsp_agent import process
from lsp_agent.checkers.python_environment import OWN_ENVIRONMENTS
from lsp_agent.checkers.spec import Sign, Tool
from lsp_agent.checkers.wire import sendable_text
from lsp_agent.workspace.snapshot import Snapshot


class Layout:
    def __init__(self, snapshot: Snapshot) -> None:
        self.root = snapshot.root
        self._snapshot = snapshot
        self._near = snapshot.tree.near()

    def found(self, signs: Iterable[Sign]) -> list[str]:
        return sorted({path for sign in signs for path in self._named(sign) if self._holds(path, sign)})

    def own_program(self, tool: Tool) -> Path | None:
        """One that the project supplies, which may run only if the project is trusted."""
        name = tool.command[0]
        if Path(name).is_absolute():
            return None
        if Path(name).name != name:
            return self.root / name if (self.root / name).is_file() else None
        packages = sorted(self._nested("package.json"), key=lambda p: (p.count("/"), p))
        folders = (
            *(self.root / folder / part for folder in OWN_ENVIRONMENTS for part in ("bin", "Scripts")),
            *((self.root / file).parent / "node_modules/.bin" for file in ("package.json", *packages)),
        )
        found = shutil.which(name, path=os.pathsep.join(map(str, folders)))
        return Path(found) if found and Path(found).is_absolute() else None

    def users_program(self, tool: Tool) -> Path | None:
        name = tool.command[0]
        if tool.package:
            return process.bundled_program(tool.package, name)
        if Path(name).is_absolute():
            return Path(name) if Path(name).is_file() else None
        return process.program_on_path(name, self.root) if Path(name).name == name else None

    def _named(self, sign: Sign) -> set[str]:
        if sign.name == ".":
            return {"."}
        if _is_glob(sign.name):
            paths = {file.relative_to(self.root).as_posix() for file in self.root.glob(sign.name)}
        else:
            paths = {sign.name} if os.access(os.path.join(self.root, sign.name), os.F_OK) else set()  # noqa: PTH118
        paths.update(fnmatch.filter(self._snapshot.draft, sign.name))
        if sign.nested:
            paths.update(self._nested(sign.name), fnmatch.filter(self._snapshot.draft, f"*/{sign.name}"))
        return paths

    def _nested(self, glob: str) -> list[str]:
        last = glob.rpartition("/")[2]
        names = filter(re.compile(fnmatch.translate(last)).match, self._near) if _is_glob(last) else [last]
        return fnmatch.filter([path for name in names for path in self._near.get(name, ())], f"*/{glob}")

    def _holds(self, path: str, sign: Sign) -> bool:
        return not sign.pattern or bool(re.search(sign.pattern, sendable_text(self._snapshot, path) or ""))


def _is_glob(name: str) -> bool:
    return any(mark in name for mark in "*?[")


def typescript_version(tsc: Path) -> int:
    """Its first number, read without running it. 0 if that cannot be told."""
    beside_a_shim = (tsc.parent.parent / "typescript", tsc.parent / "node_modules/typescript")
    for package in (tsc.resolve().parent.parent, *beside_a_shim):
        with suppress(OSError, ValueError, KeyError, TypeError, AttributeError):
            facts = json.loads((package / "package.json").read_bytes())
            if "typescript" in facts["name"]:
                return int(facts["version"].partition(".")[0])
    return 0
