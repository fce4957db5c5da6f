"""What a lookup starts from, and the names that its place and its message hold."""

import builtins
import keyword
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, zip_longest

from lsp_agent.core.text import Location, Position, split_lines
from lsp_agent.symbols.outline import Reference, imports
from lsp_agent.symbols.syntax import parse

MAX_LINES = 8  # of a subject, whose every name is looked up
MAX_NAMES = 40
_MAX_QUOTED = 6
_MAX_CALLS = 3
_WELL_KNOWN = {*keyword.kwlist, *dir(builtins), "string", "number", "boolean", "undefined", "null", "typeof"}
_ABOUT_MEMBERS = re.compile(
    r"attribute|member|property|field|method|\bkey\b|known parameter|not exist|associated item|variant named",
    re.IGNORECASE,
)
_NAME = re.compile(r"[^\W\d]\w*")
_TAKES_VALUES = re.compile(
    r"call|^argument|^jsx_(opening|self_closing)|^composite_literal|^struct_expression"
)
_MODULE = re.compile(r"""\bfrom\s+[\w.]*\w(?=\s+import\b)|\bfrom\s*['"].|\w(?=::(?:\{|\w+;))""")
_NO_MODULE = re.compile(r"(?i)(resolve|find)\b[^.]*\bmodule|import .* could not be resolved")
_IMPORTED = re.compile(r"""\bimport\b(.*?)(?:\bfrom\s*['"]|$)""", re.DOTALL)
_OWNER = re.compile(r"([\w$]+)(?:\(\))?[?!]?(?:\.|::)$")


@dataclass(frozen=True)
class Subject:
    """A diagnostic or, with no message, a place that the user points at. A `text` is that of its file."""

    place: Location
    related: Sequence[Location] = ()
    message: str = ""

    @property
    def lacks_a_member(self) -> bool:
        return bool(_ABOUT_MEMBERS.search(self.message))

    @property
    def quoted_names(self) -> list[str]:
        """The first of each quotation come first: a type that is spelled out would crowd out the next."""
        quoted = map(_NAME.findall, re.findall(r"[`'‘]([^`'’]+)[`'’]", self.message))
        telling = ([name for name in names if name not in _WELL_KNOWN] for names in quoted)
        return [*dict.fromkeys(filter(None, chain(*zip_longest(*telling))))][:_MAX_QUOTED]

    def is_about(self, name: Reference) -> bool:
        return self._covers(name) and name.name in _NAME.findall(self.message)

    def names(self, text: str) -> list[Reference]:
        """On its lines, those in its range first."""
        lines, span = split_lines(text), self.place.range
        # An argument of a call that spans lines is not on the line that names what is called.
        syntax = parse(self.place.path, text)
        around = syntax.enclosing(span.start) if syntax else ()
        calls = dict.fromkeys(node.start_point.row for node in around if _TAKES_VALUES.search(node.type))
        numbers = (n for n in (*span.lines[:MAX_LINES], *[*calls][:_MAX_CALLS]) if n < len(lines))
        names = [Reference(m[0], Position(n, m.start())) for n in numbers for m in _NAME.finditer(lines[n])]
        names.sort(key=lambda name: not self._covers(name))
        return distinct([name for name in names if not keyword.iskeyword(name.name)])

    def members(self, text: str) -> list[str]:
        """Those of its names that follow a dot, or are keys or methods."""
        lines = split_lines(text)

        def is_member(name: Reference) -> bool:
            line, column = lines[name.position.line], name.position.column
            return line[:column].endswith(".") or line[column + len(name.name) :].startswith((":", "(", "="))

        return [name.name for name in self.names(text) if is_member(name)]

    def stranded_names(self, text: str) -> list[str]:
        """For an error on the module of an import, the names that it was to give."""
        lines, span = split_lines(text), self.place.range
        statement = next((each for each in imports(self.place.path, text) if each.touches(span)), None)
        if not (statement and _NO_MODULE.search(self.message)):
            return []
        listed = _IMPORTED.search("\n".join(lines[number] for number in statement.lines))
        names = _NAME.findall(re.sub(r"\bas\s+\w+|\btype\s|#.*|//.*", "", listed[1])) if listed else []
        return names[:_MAX_QUOTED]

    def owner_of(self, name: Reference, text: str) -> Reference | None:
        """What a name is taken from: the module of its import, or the name before its dot."""
        lines, at = split_lines(text), name.position
        statement = next(
            (each for each in imports(self.place.path, text) if each.start <= at < each.end), None
        )
        for number in statement.lines if statement else ():
            if module := _MODULE.search(lines[number]):
                return Reference(module[0], Position(number, module.end() - 1))
        before = _OWNER.search(lines[at.line], max(0, at.column - 100), at.column)
        return Reference(before[1], Position(at.line, before.start())) if before else None

    def _covers(self, name: Reference) -> bool:
        return self.place.range.start <= name.position < self.place.range.end


def distinct(names: Sequence[Reference]) -> list[Reference]:
    first = {name.name: name for name in reversed(names)}
    return [name for name in names if first[name.name] is name][:MAX_NAMES]
