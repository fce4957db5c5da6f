"""What a compiler that the product does not use says about names: Jedi, or the API of TypeScript 5."""

import json
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Protocol

from benchmarks.real_errors.subjects import TOOLS, Subject

Point = tuple[int, int]  # a line and a column, from 0


@dataclass(frozen=True)
class Defined:
    path: str  # from the root
    name: str
    owner: str  # the class or interface, if it is a member
    lines: Sequence[int]  # a function's whole signature; of all else, the line with its name
    extent: Sequence[int]  # the first line and the last
    signature: str  # what users of it depend on, without layout and comments
    fields: dict[str, int]  # each with its line


@dataclass(frozen=True)
class Use:
    key: str  # the same in two versions of the definitions
    name: str
    definitions: Sequence[Defined]  # several, if it is overloaded


class Oracle(Protocol):
    def signatures(self, path: str, text: str) -> dict[str, str]:
        """Of each name that a file defines."""

    def uses(self, root: Path, path: str, start: Point, end: Point) -> list[Use]:
        """What the code in a range depends on, in the order that `needed.py` describes."""

    def at(self, root: Path, path: str, text: str, point: Point) -> list[Defined]:
        """The definitions of the name at a point, if the file had this text."""

    def named(self, root: Path, home: str, name: str) -> list[Defined]:
        """The classes and interfaces of that name under a folder."""

    def sources(self, root: Path, declared: Defined) -> list[Defined]:
        """The same definition, in the source that a library ships with its declarations."""


class TypeScriptOracle:
    def __init__(self, child: "subprocess.Popen[str]") -> None:
        self._child = child

    def signatures(self, path: str, text: str) -> dict[str, str]:
        return dict(self._ask("signatures", path, text))

    def uses(self, root: Path, path: str, start: Point, end: Point) -> list[Use]:
        found = self._ask("uses", str(root), path, start, end)
        return [Use(key, name, [Defined(**each) for each in defined]) for key, name, defined in found]

    def at(self, root: Path, path: str, text: str, point: Point) -> list[Defined]:
        return [Defined(**each) for each in self._ask("at", str(root), path, text, point)]

    def named(self, root: Path, home: str, name: str) -> list[Defined]:
        return [Defined(**each) for each in self._ask("named", str(root), home, name)]

    def sources(self, root: Path, declared: Defined) -> list[Defined]:
        return [Defined(**each) for each in self._ask("sources", str(root), asdict(declared))]

    def _ask(self, *question: object) -> Any:
        assert self._child.stdin and self._child.stdout
        print(json.dumps(question), file=self._child.stdin, flush=True)
        return json.loads(self._child.stdout.readline())


@contextmanager
def oracle_for(subject: Subject) -> Iterator[Oracle]:
    if not subject.typescript:
        from benchmarks.real_errors.python_oracle import PythonOracle  # only mining needs Jedi

        yield PythonOracle()
        return
    script = Path(__file__).with_name("typescript_oracle.cjs")
    command = ["node", str(script), str(TOOLS / "typescript5/node_modules/typescript")]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as child:
        yield TypeScriptOracle(child)
