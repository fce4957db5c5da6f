"""Unified diffs, plain or from git. A hunk runs to the next header, whatever its counts say."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from lsp_agent.tools.patches.hunks import FilePatch, PatchHunk, malformed, read_added_text, read_hunk, trimmed

_NO_FILE = "/dev/null"
_HUNK_HEADER = re.compile(r"@@ *-(\d{1,9})(?:,(\d+))? +\+\d+(?:,\d+)? *(?:@@)?(.*)")
_UNSUPPORTED = re.compile(r"Binary files |GIT binary patch|copy from |new mode |new file mode 1[26]0000")
_ESCAPE = re.compile(rb"\\([0-3][0-7]{2}|.)")
_ESCAPED = {b"t": b"\t", b"n": b"\n", b"r": b"\r"}


@dataclass
class _Section:
    """One file's part of the diff. `old` and `new` lack git's a/ and b/."""

    old: str = ""
    new: str = ""
    preamble: list[str] = field(default_factory=list)
    hunks: list[tuple[str, list[str]]] = field(default_factory=list)

    def stated(self, label: str) -> str | None:
        return next((line.removeprefix(label) for line in self.preamble if line.startswith(label)), None)


def read_unified(lines: Sequence[str]) -> list[FilePatch]:
    return [_file(section) for section in _sections(lines)]


def read_hunk_header(line: str) -> tuple[int | None, list[str]]:
    """The index of the hunk's first line, and the line that it says the hunk is under, if it gives them."""
    numbers = _HUNK_HEADER.match(line)
    header = (numbers[3] if numbers else line).strip().strip("@").strip()
    # A hunk that covers no line is numbered by the line before it.
    index = max(0, int(numbers[1]) - (numbers[2] != "0")) if numbers else None
    return index, [header] if header.strip(".") else []


def _sections(lines: Sequence[str]) -> list[_Section]:
    sections: list[_Section] = []
    awaits_names = False
    numbered = enumerate(lines)
    for index, line in numbered:
        in_hunk = bool(sections and sections[-1].hunks)
        if line.startswith("diff --git "):
            both = line.removeprefix("diff --git ").strip()  # unless it is a rename, one name twice
            sections.append(_Section(*_names(both[: len(both) // 2], both[len(both) // 2 + 1 :])))
            awaits_names = True
        elif names := _file_header(lines[index : index + 2], in_hunk=in_hunk):
            if in_hunk or not awaits_names:
                sections.append(_Section())
            sections[-1].old, sections[-1].new = names
            awaits_names = False
            next(numbered)
        elif line.startswith("@@"):
            if not sections:
                raise malformed("The first hunk belongs to no file: --- and +++ lines must come before it.")
            sections[-1].hunks.append((line, []))
        elif in_hunk and not line.startswith(("diff -", "*** End Patch")):
            sections[-1].hunks[-1][1].append(line)
        elif sections and line.startswith(("+", "-", " ")):
            sections[-1].hunks.append(("@@", [line]))
        elif sections:
            sections[-1].preamble.append(line.removesuffix("\r"))
    return sections


def _file_header(pair: Sequence[str], *, in_hunk: bool) -> tuple[str, str] | None:
    if len(pair) < 2 or not (pair[0].startswith("--- ") and pair[1].startswith("+++ ")):
        return None
    old, new = _names(pair[0][4:], pair[1][4:])
    # Inside a hunk, the same two lines also replace `-- this` with `++ that`.
    return (old, new) if not in_hunk or old == new or _NO_FILE in (old, new) else None


def _names(old: str, new: str) -> tuple[str, str]:
    old = _unquoted(old)
    new = _unquoted(new)
    if old.startswith(("a/", _NO_FILE)) and new.startswith(("b/", _NO_FILE)):
        return old.removeprefix("a/"), new.removeprefix("b/")
    return old, new


def _unquoted(name: str) -> str:
    name = name.partition("\t")[0].strip()  # a time may follow
    if not (name.startswith('"') and name.endswith('"')):
        return name
    return _ESCAPE.sub(_unescaped, name[1:-1].encode()).decode(errors="replace")


def _unescaped(escape: re.Match[bytes]) -> bytes:
    return bytes([int(escape[1], 8)]) if len(escape[1]) == 3 else _ESCAPED.get(escape[1], escape[1])


def _file(section: _Section) -> FilePatch:
    if unsupported := next(filter(_UNSUPPORTED.match, section.preamble), None):
        message = f"A patch can add, change, rename and delete text files, but not this: {unsupported[:80]}"
        raise malformed(message, "Leave that part out, and tell the user about it.")
    if section.old == _NO_FILE or section.stated("new file mode"):
        body = [line for _, lines in section.hunks for line in lines]
        return FilePatch("add", section.new, text=read_added_text(section.new, body))
    if section.new == _NO_FILE or section.stated("deleted file mode"):
        return FilePatch("delete", section.old)
    hunks = tuple(_hunks(section))
    if (source := section.stated("rename from ")) and (target := section.stated("rename to ")):
        return FilePatch("update", _unquoted(source), hunks, _unquoted(target))
    if section.old != section.new:
        message = f"The diff names two files, {section.old} and {section.new}."
        raise malformed(
            message, "Name the same file twice, or add git's 'rename from' and 'rename to' lines."
        )
    if not hunks:
        raise malformed(f"The diff names {section.new}, but has no hunk for it.")
    return FilePatch("update", section.new, hunks)


def _hunks(section: _Section) -> Iterator[PatchHunk]:
    for header, body in section.hunks:
        if trimmed(body):
            line, headers = read_hunk_header(header)
            yield read_hunk(body, headers, line)
