"""The oracle for Python: Jedi finds a name's definition, and `ast` reads it."""

import ast
import re
import sysconfig
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

import jedi

from benchmarks.real_errors.oracle import Defined, Point, Use

Function = ast.FunctionDef | ast.AsyncFunctionDef


class PythonOracle:
    def signatures(self, path: str, text: str) -> dict[str, str]:
        return {f"{each.owner}.{each.name}": each.signature for each in _outline(path, text)}

    def uses(self, root: Path, path: str, start: Point, end: Point) -> list[Use]:
        text = (root / path).read_text("utf-8")
        nodes = [node for node in ast.walk(ast.parse(text)) if hasattr(node, "lineno")]
        around = [node for node in nodes if _start(node) <= start and end <= _end(node)]
        calls = [node for node in reversed(around) if isinstance(node, ast.Call) and end >= _end(node.func)][
            :1
        ]
        inside = [node for node in nodes if start < _end(node) <= end and _end(node)[0] == start[0]]
        names = [*(call.func for call in calls), *sorted(inside, key=_end, reverse=True)]
        names += _values_of({node.id for node in inside if isinstance(node, ast.Name)}, around, start)
        called = {node.func for node in nodes if isinstance(node, ast.Call)}
        found = [*self._overridden(root, path, text, nodes, start)]
        for node in names:
            if name := _name_of(node):
                point = _start(node) if isinstance(node, ast.alias) else _end(node)
                defined = self.at(root, path, text, point)
                if node in called and defined:
                    defined = self._member(root, path, text, point, "__init__") or defined
                found.append(Use(str(point), name, defined))
        return found

    def at(self, root: Path, path: str, text: str, point: Point) -> list[Defined]:
        folders = [root, root / "src", *root.glob(".venv/lib/*/site-packages"), sysconfig.get_path("stdlib")]
        project = jedi.Project(root, sys_path=[*map(str, folders)], smart_sys_path=False)
        script = jedi.Script(
            text, path=root / path, project=project, environment=jedi.InterpreterEnvironment()
        )
        found: list[Defined] = []
        for name in script.goto(point[0] + 1, point[1], follow_imports=True):
            if name.module_path and name.module_path.is_relative_to(root) and name.type != "module":
                file = name.module_path.relative_to(root).as_posix()
                named = [
                    d for d in _outline(file, name.module_path.read_text("utf-8")) if d.name == name.name
                ]
                owners = {d.owner for d in named if d.extent[0] <= name.line - 1 <= d.extent[1]}
                found += [d for d in named if d.owner in owners and d not in found]
        return found

    def named(self, root: Path, home: str, name: str) -> list[Defined]:
        texts = ((file, file.read_text("utf-8")) for file in sorted((root / home).rglob("*.py")))
        having = ((f.relative_to(root).as_posix(), text) for f, text in texts if f"class {name}" in text)
        return [d for path, text in having for d in _outline(path, text) if d.name == name and not d.owner]

    def sources(self, root: Path, declared: Defined) -> list[Defined]:
        return []

    def _member(self, root: Path, path: str, text: str, end: Point, name: str) -> list[Defined]:
        """Of the expression that ends there."""
        lines = text.split("\n")
        lines[end[0]] = f"{lines[end[0]][: end[1]]}.{name}{lines[end[0]][end[1] :]}"
        return self.at(root, path, "\n".join(lines), (end[0], end[1] + 2))

    def _overridden(self, root: Path, path: str, text: str, nodes: list[ast.AST], at: Point) -> Iterator[Use]:
        for owner in (node for node in nodes if isinstance(node, ast.ClassDef)):
            for method in owner.body:
                if isinstance(method, Function) and method.lineno - 1 == at[0]:
                    for base in owner.bases:
                        defined = self._member(root, path, text, _end(base), method.name)
                        yield Use(f"base {_end(base)}", method.name, defined)


def _values_of(variables: set[str], around: list[ast.AST], before: Point) -> list[ast.AST]:
    """The names in what was assigned to these variables earlier in the function."""
    scope = next((node for node in around if isinstance(node, Function)), None)
    found: list[ast.AST] = []
    for node in ast.walk(scope) if scope else ():
        targets = node.targets if isinstance(node, ast.Assign) and _end(node) < before else ()
        if variables & {_name_of(each) for target in targets for each in ast.walk(target)}:
            found = [*ast.walk(node.value), *found]
    return found


def _name_of(node: ast.AST) -> str:
    kinds = {ast.Name: "id", ast.Attribute: "attr", ast.alias: "name"}
    return getattr(node, kinds[type(node)]) if type(node) in kinds else ""


def _start(node: ast.AST) -> Point:
    return node.lineno - 1, node.col_offset


def _end(node: ast.AST) -> Point:
    return node.end_lineno - 1, node.end_col_offset


@lru_cache(maxsize=512)
def _outline(path: str, text: str) -> list[Defined]:
    with suppress(SyntaxError):
        return [*_defined_in(path, text.split("\n"), ast.parse(text).body, "")]
    return []


def _defined_in(path: str, lines: list[str], body: list[ast.stmt], owner: str) -> Iterator[Defined]:
    for node in body:
        first = node.lineno - 1
        extent = (first, node.end_lineno - 1)
        if isinstance(node, Function):
            ends = (
                n
                for n in range(first, extent[1] + 1)
                if re.search(r"(\)|->.*|\]):(\s*(#|\.\.\.).*)?$", lines[n])
            )
            is_property = any("property" in ast.unparse(each) for each in node.decorator_list)
            returns = node.returns and ast.unparse(node.returns)
            signature = f"{type(node).__name__} {is_property} {ast.unparse(node.args)} {returns}"
            header = [*range(first, next(ends, first) + 1)]
            yield Defined(path, node.name, owner, header, extent, _plain(signature), {})
            if owner and node.name == "__init__":
                yield from _defined_in(path, lines, [n for n in node.body if _sets_a_field(n)], owner)
        elif isinstance(node, ast.ClassDef):
            declared = (each for each in node.body if isinstance(each, ast.AnnAssign))
            fields = {_name_of(each.target): each.lineno - 1 for each in declared}
            signature = f"{[*map(ast.unparse, node.bases)]} {sorted(fields)}"
            yield Defined(path, node.name, owner, [first], extent, _plain(signature), fields)
            yield from _defined_in(path, lines, node.body, node.name)
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            is_typed = isinstance(node, ast.AnnAssign)
            signature = _plain(ast.unparse(node.annotation if is_typed else node.value))
            for name in filter(None, map(_name_of, [node.target] if is_typed else node.targets)):
                yield Defined(path, name, owner, [first], extent, signature, {})
        elif isinstance(node, ast.If | ast.Try):
            yield from _defined_in(path, lines, [*node.body, *node.orelse], owner)


def _sets_a_field(node: ast.stmt) -> bool:
    return isinstance(node, ast.Assign | ast.AnnAssign) and ast.unparse(node).startswith("self.")


def _plain(signature: str) -> str:
    """Its words in order. A newer way to write the same type is no change."""
    words = re.findall(r"\w+|\*", re.sub(r"\b(t|typing|cabc|collections\.abc)\.", "", signature))
    return " ".join(word.lower() for word in words if word not in ("Optional", "Union", "None")) + (
        f" {signature.count('Optional') + signature.count('None')}"
    )
