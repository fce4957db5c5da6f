"""The lines that a Python checker passes over in a file that it checks."""

import ast
import operator
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

from tree_sitter import Node

from lsp_agent.checkers.languages.language import BlindSpot, Source
from lsp_agent.checkers.languages.python.imports import (
    bound_names,
    is_findable,
    is_own_module,
    unresolved_module,
)
from lsp_agent.checkers.languages.syntax import nodes_at
from lsp_agent.checkers.languages.unresolved import unresolved_uses
from lsp_agent.checkers.spec import Checker
from lsp_agent.core.checks import Diagnostic
from lsp_agent.core.draft import Change
from lsp_agent.core.text import split_lines
from lsp_agent.project import Check, FileSet, Package
from lsp_agent.symbols.outline import definitions
from lsp_agent.symbols.syntax import Syntax, parse, text_of
from lsp_agent.system import host
from lsp_agent.workspace.snapshot import Snapshot

_PLATFORM = re.compile(r"\bsys\.platform\b|\bos\.name\b")
_VERSION = re.compile(r"\bsys\.version_info\b")
_STATIC = re.compile(rf"{_PLATFORM.pattern}|{_VERSION.pattern}|\bTYPE_CHECKING\b")
_ALIAS = re.compile(rf"(?m)^(\w+)(?: *:[^=\n]+)? *= *([^#\n]*(?:{_STATIC.pattern})[^#\n]*)")
_PLATFORM_WORD = re.compile(
    r"\bplatform\b|\b_?((IS|ON)_)?(WINDOWS|WIN(32)?|MAC(OS)?|DARWIN|LINUX|POSIX|UNIX)\b|\bis_(windows|mac\w*|linux)\b"
)
_SKIPS_IMPORTS = re.compile(r"follow.imports(=|': ')skip")
_PLATFORMS = ("linux", "win32", "darwin", "cygwin", "freebsd", "emscripten", "wasi", "android", "ios", "aix")
_MINOR_VERSIONS = (12, 13, 11, 14, 10, 15, 9, 8)  # those that ty knows, the most usual first
_LEAVES = ("return_statement", "raise_statement", "continue_statement", "break_statement")
_HIDES_MISSING_IMPORTS = re.compile(r"(?i)ignore.missing.imports|reportMissingImports|import-not-found")
_COMPARISONS: Mapping[type, Callable[[Any, Any], object]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.In: lambda item, items: item in items,
    ast.NotIn: lambda item, items: item not in items,
}


@dataclass(frozen=True)
class _Guard:
    """A condition that checkers decide without running anything, and what it must be for a line to count."""

    condition: str
    outcome: bool
    region: range


def ty_on_files(package: Package, *arguments: str) -> Check:
    own = next((check for check in package.checks if check.checker == "ty" and check.source), None)
    folder, source = (own.folder, own.source) if own else (package.path, "")
    return Check("ty on files", folder, FileSet((package.path,)), arguments, source=source)


def blind_spots(
    source: Source, judges: Sequence[Checker], diagnostics: Sequence[Diagnostic]
) -> Iterator[BlindSpot]:
    syntax = parse(source.path, source.text)
    if syntax is None:
        return
    yield from unresolved_uses(source, _unresolved_names(source, syntax, judges, diagnostics))
    has_guards = _STATIC.search(source.text)
    aliases = dict(_ALIAS.findall(source.text)) if has_guards else {}
    may_have_other_guards = _PLATFORM_WORD.search(source.text)
    skips_untyped = all(map(_skips_untyped_functions, judges))
    skipped = _lines_with_skipped_imports(source, syntax, judges)
    if not (has_guards or may_have_other_guards or skips_untyped or skipped):
        return
    second_opinion = ty_on_files(source.package)
    for line in source.lines:
        nodes = nodes_at(syntax, line)
        untyped = _untyped_function(nodes, line) if skips_untyped else None
        guards = [*_guards(nodes, line, aliases)] if has_guards else []
        arguments = _configuration_that_sees(guards, judges)
        if arguments is None:
            yield BlindSpot(source.path, line, "type checkers skip it on every platform and Python version")
        elif arguments:
            check = ty_on_files(source.package, *arguments)
            reason = "it is for another platform or version of Python"
            yield BlindSpot(source.path, line, reason, check, guards[0].region, is_authoritative=not untyped)
        elif not guards and may_have_other_guards and (region := _under_a_platform_test(nodes, line)):
            check = ty_on_files(source.package, "--python-platform=all")
            yield BlindSpot(
                source.path, line, "it may be for another platform", check, region, is_authoritative=False
            )
        elif untyped:
            reason = f"{judges[0].name} does not check a function with no annotations"
            yield BlindSpot(
                source.path, line, reason, second_opinion, _lines(untyped), is_authoritative=False
            )
        elif line in skipped:
            reason = f"{judges[0].name} is configured to skip imports"
            yield BlindSpot(
                source.path, line, reason, second_opinion, range(line, line + 1), is_authoritative=False
            )


def behind_a_stub(snapshot: Snapshot, change: Change) -> str | None:
    """A module's users are checked against its stub, and no checker holds the two against each other."""
    is_stub = change.path.endswith(".pyi")
    twin = change.path.removesuffix("i") if is_stub else f"{change.path}i"
    if not change.path.endswith((".py", ".pyi")) or twin in snapshot.draft.paths or not snapshot.text(twin):
        return None
    before = _signatures(change.path, change.base)
    after = _signatures(change.path, change.text)
    if is_stub and after - before and not after - before <= _signatures(twin, snapshot.text(twin)):
        return f"its signatures changed, and nothing checks that {twin} matches them"
    if not is_stub and before - after:
        return f"its signatures changed, but its users are checked against {twin}"
    return None


def _signatures(path: str, text: str | None) -> set[str]:
    lines = split_lines(text or "")
    headers = ("".join(lines[each.header.start : each.header.stop]) for each in definitions(path, text or ""))
    return {" ".join(header.split()).removesuffix("...").rstrip() for header in headers}


def _unresolved_names(
    source: Source, syntax: Syntax, judges: Sequence[Checker], diagnostics: Sequence[Diagnostic]
) -> dict[str, str]:
    """mypy reports a missing module once for the whole project, and not at all if it is told not to."""
    missing = {module for module in map(unresolved_module, diagnostics) if module and module[0] != "."}
    lines = {
        each.range.start.line for each in diagnostics if each.path == source.path and unresolved_module(each)
    }
    is_hidden = _all_are_set(judges, _HIDES_MISSING_IMPORTS)
    if not (missing or lines or is_hidden):
        return {}
    return {
        name: module
        for name, module, line in bound_names(syntax.root)
        if line in lines
        or (module in missing and judges[0].name == "mypy")
        or (is_hidden and not is_findable(source.snapshot, source.environment, module))
    }


def _lines_with_skipped_imports(source: Source, syntax: Syntax, judges: Sequence[Checker]) -> set[int]:
    """Where the project's own modules are taken on trust: any line, or the imports that may be broken."""
    if _all_are_set(judges, _SKIPS_IMPORTS):
        return set(source.lines)
    if not _all_are_set(judges, _HIDES_MISSING_IMPORTS):
        return set()
    wanted = set(source.lines)
    imports = {(module, line) for _, module, line in bound_names(syntax.root) if line in wanted}
    return {line for module, line in imports if is_own_module(source.snapshot, module)}


def _all_are_set(judges: Sequence[Checker], setting: re.Pattern[str]) -> bool:
    return all(setting.search(repr((judge.check.options, judge.check.arguments))) for judge in judges)


def _under_a_platform_test(nodes: Sequence[Node], line: int) -> range | None:
    """For the tests that `_guards` cannot decide: `match`, `and`, and a name that comes from elsewhere."""
    for condition, _, region in _conditions(nodes, line):
        if _PLATFORM_WORD.search(text_of(condition)):
            return region
    for node in nodes:
        is_simple = node.type in ("expression_statement", "return_statement")
        test = text_of(node if is_simple else node.child_by_field_name("subject"))
        if _PLATFORM_WORD.search(test) and (not is_simple or re.search(r"\b(and|or|if)\b", test)):
            return _lines(node)
    return None


def _skips_untyped_functions(judge: Checker) -> bool:
    options, arguments = judge.check.options, judge.check.arguments
    if judge.name.endswith("pyright"):
        return "--skipunannotated" in arguments or options.get("analyzeUnannotatedFunctions") is False
    if judge.name != "mypy":
        return False
    said = repr(options).lower()
    if re.search(r"'check_untyped_defs': '?false", said):  # perhaps only for some modules
        return True
    is_flagged = "--strict" in arguments or "--check-untyped-defs" in arguments
    is_set = any(str(options.get(key)).lower() == "true" for key in ("strict", "check_untyped_defs"))
    return not (is_flagged or is_set)


def _untyped_function(nodes: Sequence[Node], line: int) -> Node | None:
    for function in (node for node in nodes if node.type == "function_definition"):
        body = function.child_by_field_name("body")
        parameters = function.child_by_field_name("parameters")
        if body and parameters and line >= body.start_point.row:
            is_typed = any(parameter.type.startswith("typed_") for parameter in parameters.named_children)
            return None if is_typed or function.child_by_field_name("return_type") else function
    return None


def _guards(nodes: Sequence[Node], line: int, aliases: Mapping[str, str]) -> Iterator[_Guard]:
    """Of the branches that hold a line and the early exits before it, innermost first."""
    for condition, outcome, region in _conditions(nodes, line):
        text = re.sub(
            r"(?<![\w.])\w+",
            lambda name: f"({aliases[name[0]]})" if name[0] in aliases else name[0],
            text_of(condition),
        )
        if _STATIC.search(text):
            yield _Guard(f"({text})", outcome, region)


def _conditions(nodes: Sequence[Node], line: int) -> Iterator[tuple[Node | None, bool, range]]:
    for node in nodes:
        if node.type == "if_statement":
            for branch in (node, *node.children_by_field_name("alternative")):
                block = branch.child_by_field_name("consequence") or branch.child_by_field_name("body")
                if block and line >= block.start_point.row:
                    is_inside = line <= block.end_point.row
                    yield branch.child_by_field_name("condition"), is_inside, _lines(node)
        elif node.type in ("block", "module"):
            for earlier in (child for child in node.named_children if child.end_point.row < line):
                rest = range(earlier.end_point.row, node.end_point.row + 1)
                block = earlier.child_by_field_name("consequence") if earlier.type == "if_statement" else None
                if earlier.type == "assert_statement":
                    yield earlier.named_children[0], True, rest
                elif block and block.named_children and block.named_children[-1].type in _LEAVES:
                    yield earlier.child_by_field_name("condition"), False, rest


def _configuration_that_sees(guards: Sequence[_Guard], judges: Sequence[Checker]) -> tuple[str, ...] | None:
    """ty's flags for it: none if the project's own does, and None if there is no such configuration."""
    conditions = " ".join(guard.condition for guard in guards)
    platforms = (host.PLATFORM, *_PLATFORMS) if _PLATFORM.search(conditions) else (host.PLATFORM,)
    versions = _MINOR_VERSIONS if _VERSION.search(conditions) else (0,)
    names_a_platform = any("platform" in repr((j.check.options, j.check.arguments)).lower() for j in judges)
    for platform, minor in product(platforms, versions):
        facts = {
            "sys.platform": platform,
            "os.name": "nt" if platform == "win32" else "posix",
            "sys.version_info": (3, minor, 0),
            "sys.version_info.major": 3,
            "sys.version_info.minor": minor,
        }
        if all(_decided(guard.condition, facts) in (None, guard.outcome) for guard in guards):
            arguments = [f"--python-version=3.{minor}"] if minor else []
            if platform != host.PLATFORM or (names_a_platform and len(platforms) > 1):
                arguments.append(f"--python-platform={platform}")
            return tuple(arguments)
    return None


def _decided(condition: str, facts: Mapping[str, object]) -> bool | None:
    try:
        return _truth(ast.parse(condition, mode="eval").body, facts)
    except (SyntaxError, ValueError, RecursionError):
        return None


def _truth(node: ast.expr, facts: Mapping[str, object]) -> bool | None:
    """None if it depends on more than the facts."""
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
        inner = _truth(node.operand, facts)
        return None if inner is None else not inner
    if isinstance(node, ast.BoolOp):
        parts = [_truth(value, facts) for value in node.values]
        decisive = isinstance(node.op, ast.Or)  # one true part decides an `or`, one false part an `and`
        if decisive in parts:
            return decisive
        return None if None in parts else not decisive
    try:
        return bool(_value(node, facts))
    except (ValueError, TypeError, LookupError, AttributeError):
        return None


def _value(node: ast.expr, facts: Mapping[str, object]) -> Any:
    match node:
        case ast.Name(id="TYPE_CHECKING") | ast.Attribute(attr="TYPE_CHECKING"):
            return True
        case ast.Compare(left=left, ops=[comparison], comparators=[right]):
            return _COMPARISONS[type(comparison)](_value(left, facts), _value(right, facts))
        case ast.Call(func=ast.Attribute(value=text, attr="startswith"), args=[prefix]):
            return _value(text, facts).startswith(_value(prefix, facts))
        case ast.Subscript(value=items, slice=ast.Slice(lower=None, upper=ast.Constant(value=stop))):
            return _value(items, facts)[:stop]
        case ast.Subscript(value=items, slice=index):
            return _value(items, facts)[_value(index, facts)]
        case ast.Attribute():
            return facts[ast.unparse(node)]
    return ast.literal_eval(node)


def _lines(node: Node) -> range:
    return range(node.start_point.row, node.end_point.row + 1)
