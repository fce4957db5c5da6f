"""Type errors to put into real code. Each knows the definition that its fix needs."""

import ast
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

Definition = ast.FunctionDef | ast.ClassDef | ast.AnnAssign


@dataclass(frozen=True)
class Seed:
    kind: str
    path: str
    text: str  # the whole file, with the error in it and every line where it was
    needed_path: str
    needed_line: int
    needed_extent: range


@dataclass(frozen=True)
class Defined:
    path: str
    node: Definition
    is_member: bool

    @property
    def name(self) -> str:
        return ast.unparse(self.node.target) if isinstance(self.node, ast.AnnAssign) else self.node.name

    @property
    def type(self) -> ast.expr | None:
        return (
            self.node.annotation
            if isinstance(self.node, ast.AnnAssign)
            else getattr(self.node, "returns", None)
        )


class Package:
    def __init__(self, root: Path) -> None:
        self.texts = {
            f.relative_to(root).as_posix(): f.read_text("utf-8") for f in sorted(root.rglob("*.py"))
        }
        self.trees = {path: ast.parse(text) for path, text in self.texts.items()}
        found = [
            Defined(path, node, isinstance(owner, ast.ClassDef))
            for path, tree in self.trees.items()
            for owner in ast.walk(tree)
            if isinstance(owner, ast.Module | ast.ClassDef)
            for node in owner.body
            if isinstance(node, Definition)
        ]
        # Only a name with one definition says without doubt which one is needed.
        counts = Counter(defined.name for defined in found)
        self.defined = {d.name: d for d in found if counts[d.name] == 1 and not d.name.startswith("__")}

    def nodes(self) -> Iterator[tuple[str, ast.AST]]:
        return ((path, node) for path, tree in self.trees.items() for node in ast.walk(tree))

    def seed(
        self, kind: str, path: str, node: ast.expr | ast.stmt, new: str, needed: Defined
    ) -> Iterator[Seed]:
        """Replaces a node that stands on one line."""
        if node.lineno == node.end_lineno:
            line = self.replaced(path, node, new).split("\n")[node.lineno - 1]
            yield self.with_line(kind, path, node.lineno, line, needed)

    def replaced(self, path: str, node: ast.expr | ast.stmt, new: str) -> str:
        """The file's text, for a node that stands on one line."""
        lines = self.texts[path].split("\n")
        line = lines[node.lineno - 1].encode()
        lines[node.lineno - 1] = (
            line[: node.col_offset] + new.encode() + line[node.end_col_offset :]
        ).decode()
        return "\n".join(lines)

    def with_line(self, kind: str, path: str, number: int, line: str, needed: Defined) -> Seed:
        lines = self.texts[path].split("\n")
        lines[number - 1] = line
        first, last = needed.node.lineno - 1, needed.node.end_lineno or 0
        return Seed(kind, path, "\n".join(lines), needed.path, first, range(first, last))


def wrong_argument(package: Package) -> Iterator[Seed]:
    for path, node in package.nodes():
        if isinstance(node, ast.Call) and node.args:
            function = ast.unparse(node.func)
            callee = package.defined.get(function.rpartition(".")[2])
            # `text.strip(...)` may be the standard library's, whatever the package calls its own methods.
            is_surely_it = callee and (
                function.startswith("self.") if callee.is_member else "." not in function
            )
            if (
                callee
                and is_surely_it
                and function.count(".") <= 1
                and isinstance(callee.node, ast.FunctionDef)
            ):
                yield from package.seed("wrong argument", path, node.args[0], "1j", callee)


def renamed_attribute(package: Package) -> Iterator[Seed]:
    """The new name is nothing like the old one, so that likeness is no help."""
    for defined in package.defined.values():
        if defined.is_member:
            line = package.texts[defined.path].split("\n")[defined.node.lineno - 1]
            before, keyword, after = line.partition("def ") if "def " in line else ("", "", line)
            renamed = before + keyword + after.replace(defined.name, "quux", 1)
            yield package.with_line("renamed attribute", defined.path, defined.node.lineno, renamed, defined)


def changed_return_type(package: Package) -> Iterator[Seed]:
    for defined in package.defined.values():
        if isinstance(defined.node, ast.FunctionDef) and defined.type and ast.unparse(defined.type) != "None":
            yield from package.seed("changed return type", defined.path, defined.type, "complex", defined)


def missing_none_check(package: Package) -> Iterator[Seed]:
    for defined in package.defined.values():
        if defined.type and not any(
            word in ast.unparse(defined.type) for word in ("None", "Optional", "Final", "ClassVar")
        ):
            written = (
                defined.type.value if isinstance(defined.type, ast.Constant) else ast.unparse(defined.type)
            )
            yield from package.seed(
                "missing None check", defined.path, defined.type, repr(f"{written} | None"), defined
            )


def missing_import(package: Package) -> Iterator[Seed]:
    own = {path.removeprefix("src/").partition("/")[0] for path in package.texts}
    for path, node in package.nodes():
        if isinstance(node, ast.ImportFrom) and (node.level or (node.module or "").partition(".")[0] in own):
            for alias in node.names:
                if (
                    not alias.asname
                    and (defined := package.defined.get(alias.name))
                    and not defined.is_member
                ):
                    rest = ast.ImportFrom(node.module, [a for a in node.names if a is not alias], node.level)
                    yield from package.seed(
                        "missing import", path, node, ast.unparse(rest) if rest.names else "pass", defined
                    )


KINDS: dict[str, Callable[[Package], Iterator[Seed]]] = {
    "wrong argument": wrong_argument,
    "renamed attribute": renamed_attribute,
    "changed return type": changed_return_type,
    "missing None check": missing_none_check,
    "missing import": missing_import,
}
