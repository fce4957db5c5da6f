"""Faults that change what the code does. Each touches one line, and leaves every line where it was."""

import ast
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from benchmarks import seeded_errors
from benchmarks.seeded_errors import Package, Seed


@dataclass(frozen=True)
class Fault:
    path: str
    text: str  # the whole file


@dataclass(frozen=True)
class Kind:
    name: str
    faults: Callable[[Package], Iterator[Fault]]
    across_files: bool = False  # it counts only if another file gets an error


def _replaced(package: Package, path: str, node: ast.expr | ast.stmt, new: str) -> Iterator[Fault]:
    if node.lineno == node.end_lineno:
        yield Fault(path, package.replaced(path, node, new))


def _calls(package: Package) -> Iterator[tuple[str, ast.Call, Callable[[ast.expr], str]]]:
    """With a way to get a part as it was written: a change of quotes would point at the fault."""
    lines = {path: text.encode().split(b"\n") for path, text in package.texts.items()}
    for path, node in package.nodes():
        if isinstance(node, ast.Call) and node.lineno == node.end_lineno and not node.keywords:
            line = lines[path][node.lineno - 1]

            def written(part: ast.expr, line: bytes = line) -> str:
                return line[part.col_offset : part.end_col_offset].decode()

            yield path, node, written


def dropped_argument(package: Package) -> Iterator[Fault]:
    """Any value of the right type satisfies the checker."""
    for path, call, written in _calls(package):
        if call.args:
            kept = ", ".join(map(written, call.args[:-1]))
            yield from _replaced(package, path, call, f"{written(call.func)}({kept})")


def swapped_arguments(package: Package) -> Iterator[Fault]:
    """Converting each to the other's type satisfies the checker."""
    for path, call, written in _calls(package):
        if len(call.args) > 1:
            first, second, *rest = map(written, call.args)
            swapped = ", ".join([second, first, *rest])
            yield from _replaced(package, path, call, f"{written(call.func)}({swapped})")


def dropped_return(package: Package) -> Iterator[Fault]:
    """So does returning a constant, or widening the annotation."""
    for path, node in package.nodes():
        if isinstance(node, ast.Return) and isinstance(node.value, ast.Call):
            line = package.texts[path].split("\n")[node.lineno - 1].encode()
            value = line[node.value.col_offset : node.value.end_col_offset].decode(errors="replace")
            yield from _replaced(package, path, node, value)


def dropped_none_guard(package: Package) -> Iterator[Fault]:
    """`x is not None and y(x)` loses its first half. An assertion in its place satisfies the checker."""
    for path, node in package.nodes():
        if isinstance(node, ast.BoolOp) and ast.unparse(node.values[0]).endswith((" is None", "not None")):
            line = package.texts[path].split("\n")[node.lineno - 1].encode()
            rest = line[node.values[1].col_offset : node.end_col_offset].decode(errors="replace")
            if rest.count("(") == rest.count(")"):
                yield from _replaced(package, path, node, rest)


def _from_seeds(make: Callable[[Package], Iterator[Seed]]) -> Callable[[Package], Iterator[Fault]]:
    return lambda package: (Fault(seed.path, seed.text) for seed in make(package))


KINDS = (
    Kind("wrong argument", _from_seeds(seeded_errors.wrong_argument)),
    Kind("renamed attribute", _from_seeds(seeded_errors.renamed_attribute), across_files=True),
    Kind("dropped argument", dropped_argument),
    Kind("dropped return", dropped_return),
    Kind("swapped arguments", swapped_arguments),
    Kind("dropped None guard", dropped_none_guard),
    Kind("missing import", _from_seeds(seeded_errors.missing_import)),
)
