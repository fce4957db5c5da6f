"""Finds where a fix makes an error go by removing the code that had it, in Python, TypeScript, Go and Rust.

Code is compared by the names that it uses. A statement or a call is gone when its hunk has no name that
could stand for it, so a corrected call, a dropped argument and a mended literal are not removals.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from tree_sitter import Node

from lsp_agent.checkers.verdict.findings import Finding
from lsp_agent.core.checks import Diagnostic
from lsp_agent.core.draft import Change
from lsp_agent.project.model import language_of_name
from lsp_agent.symbols.syntax import Syntax, parse, spans_any, text_of
from lsp_agent.workspace.diff import hunks_between, with_new_lines

_NAMES = ("identifier", "property_identifier", "field_identifier", "shorthand_property_identifier")
_CALLS = ("call", "call_expression", "new_expression", "macro_invocation")
_ARGUMENTS = ("argument_list", "arguments")
_BLOCKS = (
    "module",
    "program",
    "source_file",
    "block",
    "statement_block",
    "statement_list",
    "class_body",
    "declaration_list",
    "switch_case",
    "switch_default",
    "expression_case",
    "default_case",
)
_FUNCTIONS = re.compile(r"(function|method)_(definition|declaration|item|expression)|arrow_function")
_NO_BEHAVIOUR = re.compile(
    r"import|^use_|^extern_crate|attribute_item|^type_(alias|item|declaration)|^interface_|signature"
)
_LITERALS = {"true", "false", "none", "null", "nil", "undefined", "notimplemented", "notimplementederror"}
# Calling one of these on constants gives a constant, or only stops the program.
_CONSTRUCTORS = re.compile(
    r"(?i)str|string|int\d*|float\d*|bool|boolean|number|bytes|list|dict|set|tuple|map|array|vec|hashmap"
    r"|new|from|into|to_?string|to_owned|default|ok|some|promise|resolve|error|errors|exception|runtimeerror"
    r"|panic|todo|unimplemented|unreachable"
)
_LOGGING = re.compile(r"(?i)e?print(ln|f)?|fmt|console|log(ger|ging)?|debug|info|warn(ing)?s?")
_THROWS = re.compile(r"(raise|throw)\b|(panic|todo|unimplemented|unreachable)!?\(")
# Diagnostics that ask for the code to be deleted.
_DEAD_CODE = re.compile(
    r"(?i)unused|never (read|used|constructed)|not (used|accessed)|unreachable|dead.code|redefin|no-redef"
    r"|redeclar|duplicate|already (been )?(defined|declared)|defined multiple|obscured|useless|unnecessary"
    r"|redundant|no effect|outdated|no overlap|non-overlapping|always (true|false|truthy|falsy)"
)
_DEBUGGING = re.compile(r"(?i)^T\d+$|console|debugger|dbg_macro|print_std")
_RESULT_IS_UNUSED = re.compile(r"(?i)must.use|awaitable|coroutine|call.?result")
_QUOTED = re.compile(r"""`[^`]*`|'[^']*'|"[^"]*\"""")
_LINTERS = ("ruff", "eslint", "biome", "clippy")


@dataclass(frozen=True)
class _File:
    path: str
    old: Syntax
    new: Syntax
    hunks: Sequence[tuple[range, range]]  # the old lines, and those that replace them


def removed_behaviour(changes: Sequence[Change], fixed: Sequence[Diagnostic]) -> Iterator[Finding]:
    """`fixed` are the diagnostics that a fix removes, at their places in the user's files."""
    files = [file for file in map(_compared, changes) if file]
    for file in files:
        own = [found for found in fixed if found.path == file.path]
        statements = [(found, _statement_at(file.old, found)) for found in own]
        dead = [node for found, node in statements if node and _asks_for_deletion(found)]
        stubbed = []
        for name, old, new in _stubbed_functions(file, dead):
            stubbed.append(old)
            place = f"{file.path}:{new.start_point.row + 1}"
            yield Finding("silenced", True, place, f"the body of {name} was replaced by a stub")
        for found, statement in statements:
            if statement is None or any(_holds(node, statement) for node in (*dead, *stubbed)):
                continue
            if what := _what_is_deleted(file, found, statement, files):
                place = f"{file.path}:{found.range.start.line + 1}"
                yield Finding("silenced", True, place, f"the {what} that had the error was removed")


def _compared(change: Change) -> _File | None:
    if language_of_name(change.path) in (None, "c"):
        return None
    before, after = change.base or "", change.text or ""
    old = parse(change.path, before)
    new = parse(change.path, after)
    hunks = [
        (range(hunk.start, hunk.end), lines) for hunk, lines in with_new_lines(hunks_between(before, after))
    ]
    return _File(change.path, old, new, hunks) if old and new else None


def _asks_for_deletion(found: Diagnostic) -> bool:
    words = f"{found.code} {_QUOTED.sub('', found.message)}"
    is_dead = _DEAD_CODE.search(words) and not _RESULT_IS_UNUSED.search(words)
    return bool(is_dead or _DEBUGGING.search(found.code))


def _statement_at(syntax: Syntax, found: Diagnostic) -> Node | None:
    """None for code that does nothing when it runs, or that does not parse."""
    for node in syntax.enclosing(found.range.start):
        if node.has_error or "comment" in node.type:
            return None
        if node.parent and node.parent.type in _BLOCKS:
            declared = node.child_by_field_name("declaration") or node
            return None if _NO_BEHAVIOUR.search(declared.type) else node
    return None


def _stubbed_functions(file: _File, dead: Sequence[Node]) -> Iterator[tuple[str, Node, Node]]:
    """Each function that had logic and now only fails, does nothing or returns a constant."""
    # Most edits leave logic in each function that they touch, which a look at those alone shows.
    touched = _function_bodies(file.new, [new for _, new in file.hunks])
    names = {*touched, *_function_bodies(file.old, [old for old, _ in file.hunks])}
    if all(any(_logic(body, ()) for body in touched.get(name, ())) for name in names):
        return
    before = _function_bodies(file.old)
    for name, bodies in _function_bodies(file.new).items():
        if any(_logic(body, ()) for body in bodies):
            continue
        for old in before.get(name, ()):
            logic = _logic(old, dead)
            if logic and not _became_a_literal(logic, text_of(bodies[-1])):
                yield name, old, bodies[-1]
                break


def _function_bodies(syntax: Syntax, near: Sequence[range] | None = None) -> dict[str, list[Node]]:
    """By qualified name, which overloads share. With `near`, only those on or next to these lines."""
    rows = sorted(row for lines in near or () for row in range(lines.start - 1, lines.stop + 1))
    bodies = defaultdict(list)
    pending = [("", syntax.root)]
    while pending:
        scope, node = pending.pop()
        body = node.child_by_field_name("body")
        named = node.parent if node.type in ("arrow_function", "function_expression") else node
        name = named and (named.child_by_field_name("name") or named.child_by_field_name("type"))
        if body and name:
            receiver = re.findall(r"\w+", text_of(node.child_by_field_name("receiver")))[-1:]
            scope = ".".join(filter(None, [scope, *receiver, text_of(name)]))
            if _FUNCTIONS.search(node.type):
                bodies[scope].append(body)
        pending += (
            (scope, child)
            for child in reversed(node.named_children)
            if near is None or spans_any(child, rows)
        )
    return bodies


def _logic(body: Node, dead: Sequence[Node]) -> Counter[str]:
    """The names in a function's body, outside dead code and statements that only fail."""
    if body.named_child_count and body.named_children[0].type == "statement_list":
        body = body.named_children[0]
    statements = body.named_children if body.type in _BLOCKS else [body]
    live = (each for each in statements if each not in dead and not _THROWS.match(text_of(each)))
    return _counted(name for statement in live for name in _names(statement))


def _what_is_deleted(file: _File, found: Diagnostic, statement: Node, files: Sequence[_File]) -> str | None:
    calls = [*_outermost_calls(statement)]
    if found.source in _LINTERS and not calls:  # many of their rules are met by deleting a line
        return None
    if _is_gone(file, statement, files) and (calls or not _only_lost_its_value(file, statement)):
        is_function = _FUNCTIONS.search(statement.type)
        return "function" if is_function else "statement"
    there = (call for call in calls if call.start_point.row <= found.range.start.line <= call.end_point.row)
    return "call" if any(_is_gone(file, call, files) for call in there) else None


def _is_gone(file: _File, node: Node, files: Sequence[_File]) -> bool:
    """Whether all of a node's names are deleted, nothing takes their place, and they have not moved."""
    names = [*_names(node)]
    rows = {name.start_point.row for name in names}
    hunks = [(old, new) for old, new in file.hunks if not rows.isdisjoint(old)]
    if not names or not all(any(row in old for old, _ in hunks) for row in rows):
        return False
    own = _counted(names)
    others = _names_on(file.old, [old for old, _ in hunks]) - own
    replacements = _names_on(file.new, [new for _, new in hunks]) - others
    if any(name in own or not _LOGGING.fullmatch(name) for name in replacements):
        return False
    if _became_a_literal(own, _text_on(file.new, [new for _, new in hunks])):
        return False
    for other in files:
        for old, new in other.hunks:
            added = _names_on(other.new, [new]) - _names_on(other.old, [old])
            if 2 * (own & added).total() > own.total():
                return False
    return True


def _only_lost_its_value(file: _File, statement: Node) -> bool:
    """As in a function that is to return nothing."""
    replacing = [new for old, new in file.hunks if statement.start_point.row in old]
    is_bare = re.search(r"(?m)\breturn( None)?;?\s*$", _text_on(file.new, replacing))
    return statement.type == "return_statement" and bool(is_bare)


def _became_a_literal(names: Counter[str], text: str) -> bool:
    """Whether the error was only a missing pair of quotes."""
    return all(re.search(rf"""["']{re.escape(name)}["']""", text) for name in names)


def _outermost_calls(node: Node) -> Iterator[Node]:
    """Those of a statement itself: not in arguments, nor in the blocks that it holds."""
    for child in [node] if node.type in _CALLS else node.named_children:
        if child.type in _CALLS:
            yield child
        elif child.type not in (*_BLOCKS, *_ARGUMENTS):
            yield from _outermost_calls(child)


def _names(top: Node, rows: range | None = None) -> Iterator[Node]:
    """The names of variables, members and functions, without those that only make up a constant."""
    pending = [(top, False)]
    while pending:
        node, is_called = pending.pop()
        if rows is not None and not (node.start_point.row < rows.stop and node.end_point.row >= rows.start):
            continue
        if node.type in _NAMES:
            name = text_of(node)
            if name.lower() not in _LITERALS and not (is_called and _CONSTRUCTORS.fullmatch(name)):
                yield node
        for child in node.named_children:
            is_callee = (is_called or node.type in _CALLS) and child.type not in (*_ARGUMENTS, "token_tree")
            pending.append((child, is_callee))


def _names_on(syntax: Syntax, spans: Iterable[range]) -> Counter[str]:
    return _counted(name for rows in spans if rows for name in _names(syntax.root, rows))


def _text_on(syntax: Syntax, spans: Iterable[range]) -> str:
    return "\n".join(syntax.mapper.line(row) for rows in spans for row in rows)


def _counted(names: Iterable[Node]) -> Counter[str]:
    return Counter(map(text_of, names))


def _holds(outer: Node, inner: Node) -> bool:
    return outer.start_byte <= inner.start_byte and inner.end_byte <= outer.end_byte
