"""Whether a change to a Python file is invisible from other files, so that only its own need be checked."""

import ast
import re
import warnings
from functools import lru_cache
from itertools import accumulate

from lsp_agent.core.draft import Change
from lsp_agent.symbols.syntax import parse, text_of

_REACH_OUT = (ast.Global, ast.Nonlocal, ast.Import, ast.ImportFrom)
_TYPE_COMMENT = re.compile(r"#\s*(?:type:(?!\s*ignore)|mypy:|pyright:(?!\s*ignore)).*")


def keeps_interface(change: Change) -> bool:
    if not (change.path.endswith(".py") and change.base and change.text):
        return False
    if _TYPE_COMMENT.findall(change.base) != _TYPE_COMMENT.findall(change.text):
        return False
    try:
        return _looks_alike(change.path, change.base, change.text)
    except (SyntaxError, ValueError, RecursionError, MemoryError):  # also syntax newer than our Python
        return False


def _looks_alike(path: str, before: str, after: str) -> bool:
    old = _statements(path, before)
    new = _statements(path, after)
    if len(old) != len(new):
        return False
    return all(one == other or _statements_alike(one, other) for one, other in zip(old, new, strict=True))


def _statements(path: str, text: str) -> list[str]:
    """Those at the top level. The file has been through tree-sitter already, and need not be parsed again."""
    syntax = parse(path, text)
    # To tree-sitter, a comment goes on past a lone carriage return.
    if not syntax or syntax.root.has_error or "\r" in text.replace("\r\n", ""):
        raise SyntaxError
    statements = [node for node in syntax.root.named_children if node.type != "comment"]
    # It also takes a badly indented method for a function of the module, where ty leaves it in its class.
    if any(node.start_point[1] for node in statements):
        raise IndentationError
    return [*map(text_of, statements)]


@lru_cache(maxsize=1024)  # most of a long draft is as it was at the last check
def _statements_alike(one: str, other: str) -> bool:
    return _alike(_parsed(one), _parsed(other))


def _parsed(text: str) -> ast.AST:
    with warnings.catch_warnings(action="ignore"):  # of odd escapes in the user's strings
        return _Spelling(text).generic_visit(ast.parse(text))


class _Spelling(ast.NodeTransformer):
    """Notes how each expression was typed: to ty, `r"int"` and `Literal[(1, 2)]` are no types."""

    def __init__(self, text: str) -> None:
        self._text = text.encode()
        self._starts = [0, 0, *accumulate(map(len, self._text.splitlines(keepends=True)))]

    def visit(self, node: ast.AST) -> ast.AST:
        if not isinstance(node, ast.expr):
            return self.generic_visit(node)
        start = self._starts[node.lineno] + node.col_offset
        end = self._starts[node.end_lineno or 0] + (node.end_col_offset or 0)
        vars(node)["spelling"] = self._text[start:end]
        return node


def _alike(old: object, new: object) -> bool:
    """Equal, but for comments, layout, and the bodies of functions whose signature says it all."""
    if type(old) is not type(new):
        return False
    if isinstance(old, list) and isinstance(new, list):
        return len(old) == len(new) and all(map(_alike, old, new))
    if not (isinstance(old, ast.AST) and isinstance(new, ast.AST)):
        return old == new
    if isinstance(old, ast.expr):
        return bool(vars(old)["spelling"] == vars(new)["spelling"])
    differing = [name for name in old._fields if not _alike(getattr(old, name), getattr(new, name))]
    return not differing or (differing == ["body"] and _is_sealed(old) and _is_sealed(new))


def _is_sealed(node: ast.AST) -> bool:
    """A body can also set attributes and outer names, make a coroutine a generator, or mark a stub."""
    if not (isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and node.returns):
        return False
    is_stub = all(
        isinstance(line, ast.Pass | ast.Raise)
        or (isinstance(line, ast.Expr) and isinstance(line.value, ast.Constant))
        for line in node.body
    )
    return not is_stub and not any(
        isinstance(inner, _REACH_OUT)
        or (isinstance(inner, ast.Attribute) and not isinstance(inner.ctx, ast.Load))
        or (isinstance(inner, ast.Yield) and isinstance(node, ast.AsyncFunctionDef))
        for inner in ast.walk(node)
    )
