"""The slips that models make in an edit, applied to a real hunk. Nothing here uses the product's matcher."""

import json
import re
from dataclasses import dataclass, replace
from random import Random

PLAIN = str.maketrans("‘’“”", "''\"\"")
PLACEHOLDERS = (
    "... rest of the code stays the same ...",
    "... existing code ...",
    "rest unchanged",
    "(remaining lines unchanged)",
    "the rest stays the same",
    "... keep the existing implementation ...",
    "...",
    "same as before",
)


@dataclass(frozen=True)
class Hunk:
    path: str
    before: str
    after: str
    start: int  # the index of its first line
    lines: tuple[tuple[str, str], ...]  # each a mark and a line, with its line feed if it has one
    header: str  # git's name for the enclosing definition
    numbered: bool = False
    miscount: tuple[int, int, int] = (0, 0, 0)  # added to the start and to the two counts
    as_string: bool = False
    lossy: bool = False  # the slip left no way to tell the commit's bytes

    def side(self, marks: str) -> list[str]:
        return [line for mark, line in self.lines if mark in marks]

    def with_lines(self, change, marks: str = " -+") -> "Hunk":
        return replace(self, lines=tuple((m, change(line) if m in marks else line) for m, line in self.lines))


def bare(text: str) -> str:
    """What is left when everything that a slip can change is taken out."""
    return re.sub(r"[ \t\r]+", "", text.translate(PLAIN))


def places(hunk: Hunk) -> int:
    """How often the file has the quoted text, with no regard to blanks or the shape of quotes."""
    quoted = bare("".join(hunk.side(" -"))).removesuffix("\n")
    return len(re.findall(f"(?={re.escape(quoted)})", bare(hunk.before)))


def is_exact_elsewhere(hunk: Hunk, form: str) -> bool:
    """Whether the slip made it a faultless edit of other lines, with no number that says otherwise."""
    text, quoted = "\n" + hunk.before, "\n" + "".join(hunk.side(" -")).removesuffix("\n")
    lines = {text.count("\n", 0, found.start()) for found in re.finditer(f"(?={re.escape(quoted)})", text)}
    if hunk.numbered or not lines:
        return False
    if form == "unified":
        return max(0, hunk.start + hunk.miscount[0]) in lines - {hunk.start}
    return hunk.start not in lines


def _level(hunk: Hunk) -> str:
    if hunk.before.count("\n\t") > hunk.before.count("\n  "):
        return "\t"
    return "  " if re.search(r"\n  [^\s*]", hunk.before) and not hunk.path.endswith(".py") else "    "


def indent_off(hunk: Hunk, random: Random) -> Hunk:
    level = _level(hunk)
    if all(line.startswith(level) for line in hunk.side(" -+") if line.strip()) and random.random() < 0.7:
        return hunk.with_lines(lambda line: line.removeprefix(level) if line.strip() else line)
    return hunk.with_lines(lambda line: level + line if line.strip() else line)


def spaces_for_tabs(hunk: Hunk, random: Random) -> Hunk:
    spaces = " " * random.choice((4, 4, 2, 8))
    slipped = hunk.with_lines(lambda line: re.sub(r"^\t+", lambda tabs: spaces * len(tabs[0]), line))
    # Nothing tells a space that was a tab from one that was a space, or a tab's width if none is quoted.
    mixes = any(re.match(r"\t* {2}|\t* +\t", line) for line in hunk.side("+"))
    is_shown = any(line.startswith("\t") and line.strip() for line in hunk.side(" -"))
    return slipped if slipped == hunk else replace(slipped, lossy=hunk.lossy or mixes or not is_shown)


def trailing_blanks(hunk: Hunk, random: Random) -> Hunk:
    """On the lines that are copied from the file. On a new line they would be part of the change."""

    def slip(line: str) -> str:
        content, ending = line.removesuffix("\n"), "\n" * line.endswith("\n")
        if content != content.rstrip():
            return content.rstrip() + ending
        return content + random.choice(("", " ", "  ", "\t")) + ending

    return hunk.with_lines(slip, " -")


def typographic_quotes(hunk: Hunk, _: Random) -> Hunk:
    def slip(line: str) -> str:
        opened = re.sub(r"(?<![^\s(\[{=])['\"]", lambda quote: "‘" if quote[0] == "'" else "“", line)
        return opened.replace("'", "’").replace('"', "”")

    # A new line's curled quote may be meant, unless a copied line shows that the model curls that kind.
    added, copied = "".join(hunk.side("+")), "".join(hunk.side(" -"))
    lossy = added != added.translate(PLAIN) or any(quote in added and quote not in copied for quote in "'\"")
    slipped = hunk.with_lines(slip)
    return slipped if slipped == hunk else replace(slipped, lossy=hunk.lossy or lossy)


def line_numbers(hunk: Hunk, _: Random) -> Hunk:
    return replace(hunk, numbered=True)


def wrong_counts(hunk: Hunk, random: Random) -> Hunk:
    start = random.choice((0, random.randint(-3, 3), random.randint(-40, 40)))
    return replace(hunk, miscount=(start, random.choice((-2, -1, 1, 3)), random.randint(-2, 3)))


def json_string(hunk: Hunk, _: Random) -> Hunk:
    return replace(hunk, as_string=True)


SINGLE = (
    indent_off,
    spaces_for_tabs,
    trailing_blanks,
    typographic_quotes,
    line_numbers,
    wrong_counts,
    json_string,
)


def three_at_once(hunk: Hunk, random: Random) -> Hunk:
    for slip in sorted(random.sample(SINGLE, 3), key=SINGLE.index):
        hunk = slip(hunk, random)
    return hunk


def with_placeholder(hunk: Hunk, random: Random) -> Hunk | None:
    """The context after the change is quoted, and a comment stands for it in the new text."""
    last = max(index for index, (mark, _) in enumerate(hunk.lines) if mark != " ")
    rest = [line for _, line in hunk.lines[last + 1 :]]
    if not any(re.match(r"\s*\w", line) for line in rest):
        return None
    comment = f"{'#' if hunk.path.endswith('.py') else '//'} {random.choice(PLACEHOLDERS)}\n"
    return replace(hunk, lines=(*hunk.lines[: last + 1], *(("-", line) for line in rest), ("+", comment)))


def call_of(hunk: Hunk, form: str, random: Random) -> tuple[str, str]:
    """The tool's name, and the arguments as the model would write them."""
    if hunk.numbered:
        hunk = _numbered(hunk, added_too=random.random() < 0.5)
    if form == "edit":
        old, new = "".join(hunk.side(" -")), "".join(hunk.side(" +"))
        if old.strip() and old.endswith("\n") and new.endswith("\n") and random.random() < 0.5:
            old, new = old[:-1], new[:-1]
        edits = [{"path": hunk.path, "old": old, "new": new}]
        return "edit", json.dumps({"edits": json.dumps(edits) if hunk.as_string else edits})
    body = "".join(
        mark + line + "\n\\ No newline at end of file\n" * (not line.endswith("\n"))
        for mark, line in hunk.lines
    )
    if form == "unified":
        true = (hunk.start + 1, len(hunk.side(" -")), len(hunk.side(" +")))
        start, old, new = (max(1, number + error) for number, error in zip(true, hunk.miscount, strict=True))
        numbers = f"@@ -{start},{old} +{start},{new} @@"
        patch = f"--- a/{hunk.path}\n+++ b/{hunk.path}\n{numbers} {hunk.header}\n{body}"
    else:
        patch = f"*** Begin Patch\n*** Update File: {hunk.path}\n@@ {hunk.header}\n{body}*** End Patch"
    arguments = json.dumps({"patch": patch})
    return "apply_patch", json.dumps(arguments) if hunk.as_string else arguments


def _numbered(hunk: Hunk, *, added_too: bool) -> Hunk:
    """As `read` shows them."""
    lines, number = [], hunk.start
    for mark, line in hunk.lines:
        number += mark != "+"
        lines.append((mark, f"{number + (mark == '+')}|{line}" if added_too or mark != "+" else line))
    return replace(hunk, lines=tuple(lines))
