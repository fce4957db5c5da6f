"""Real hunks, with the slips that models make, through `edit` and `apply_patch`.

    python -m benchmarks.edits GIT_DIRECTORY... [--hunks 400] [--seed 1] [--show]

A file starts as its commit left it, with one hunk undone. The right result is the commit's own bytes.
A hunk has one meaning if the file has its old text once, ignoring blanks and the shape of quotes, and the
slip kept its bytes recoverable. The published figures are from pallets/flask, gin-gonic/gin, colinhacks/zod
and jqlang/jq.
"""

import argparse
import asyncio
import os
import re
import subprocess
import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path
from random import Random

from benchmarks import edit_slips as slips
from benchmarks.edit_slips import Hunk
from lsp_agent.core.draft import Draft
from lsp_agent.core.errors import ToolError
from lsp_agent.workspace.disk import byte_order_mark, encode
from tests.support.tools import Project

SOURCES = ("*.py", "*.go", "*.ts", "*.js", "*.c", "*.h", "*.rs", "*.java")
MAX_LINES = 80
SLIPS = {"none": lambda hunk, _: hunk} | {
    slip.__name__.replace("_", " "): slip for slip in (*slips.SINGLE, slips.three_at_once)
}
OUTCOMES = ("correct", "refused", "other bytes", "wrong place", "exact elsewhere")
_HEADER = re.compile(r"^@@ -\S+ \+(\d+)(?:,(\d+))? @@ ?(.*)\n", re.MULTILINE)
_LINE = re.compile(r"[^\n]*\n|[^\n]+")


def git(repository: Path, *arguments: str) -> str:
    done = subprocess.run(["git", "-C", repository, *arguments], capture_output=True, check=False)
    return done.stdout.decode("utf-8", "surrogateescape")


def real_hunks(repository: Path, random: Random) -> Iterator[Hunk]:
    """One from each change to a source file, in a random order, with none to three lines of context."""
    log = git(repository, "log", "--raw", "--no-abbrev", "--no-renames", "--format=", "--", *SOURCES)
    changes = sorted(set(re.findall(r"^:100\d+ 100\d+ (\w+) (\w+) M\t.*?(\.\w+)$", log, re.MULTILINE)))
    random.shuffle(changes)
    for old_blob, new_blob, suffix in changes:
        _, *parts = _HEADER.split(git(repository, "diff", f"-U{random.randint(0, 3)}", old_blob, new_blob))
        if not parts:
            continue
        first = 4 * random.randrange(len(parts) // 4)
        number, count, header, body = parts[first : first + 4]
        marked = _LINE.findall(body)
        lines = tuple(
            (line[0], line[1:-1] if following.startswith("\\") else line[1:])
            for line, following in zip(marked, [*marked[1:], ""], strict=True)
            if not line.startswith("\\")
        )
        after = git(repository, "cat-file", "blob", new_blob)
        hunk = Hunk(f"file{suffix}", "", after, int(number) - (count != "0"), lines, header)
        if len(lines) <= MAX_LINES and "".join(hunk.side(" -")).strip():
            text = _LINE.findall(after)
            text[hunk.start : hunk.start + len(hunk.side(" +"))] = hunk.side(" -")
            yield replace(hunk, before="".join(text)).with_lines(_as_shown)


def _as_shown(line: str) -> str:
    return encode(line).decode("utf-8-sig", "replace").replace("\r\n", "\n")


async def outcome_of(
    project: Project, real: Hunk, sent: Hunk, form: str, call: tuple[str, str]
) -> tuple[str, str]:
    project.draft, project.seen = Draft(), {}
    try:
        await project.call(*call)
    except ToolError as refusal:
        return "refused", f"{refusal.error_type}: {refusal.message[:150]}"
    result = byte_order_mark(project.root / real.path) + project.drafted[real.path]
    if result == real.after:
        return "correct", ""
    lines, end = _LINE.findall(real.before), real.start + len(real.side(" -"))
    above, below = "".join(lines[: real.start]), "".join(lines[end:])
    if result.startswith(above) and result[len(above) :].endswith(below):
        return "other bytes", result[len(above) : len(result) - len(below)]
    return "exact elsewhere" if slips.is_exact_elsewhere(sent, form) else "wrong place", ""


async def measure(hunks: list[Hunk], project: Project, seed: int, show: bool = False) -> Counter:
    """Counts by group, slip and outcome."""
    counts: Counter = Counter()
    for index, real in enumerate(hunks):
        random = Random(f"{seed} {index}")
        project.write({real.path: encode(real.before)})
        cases = [(name, slip(real, random)) for name, slip in SLIPS.items()]
        for name, sent in [*cases, ("placeholder", slips.with_placeholder(real, random))]:
            if not sent or (sent == real and name != "none"):
                continue
            group = "one meaning" if slips.places(real) == 1 else "several places"
            group = "bytes lost" if sent.lossy and group == "one meaning" else group
            group = name if name == "placeholder" else group
            forms = ("edit", random.choice(("unified", "envelope")))
            for form in ("unified",) if name == "wrong counts" else forms:
                call = slips.call_of(sent, form, random)
                outcome, detail = await outcome_of(project, real, sent, form, call)
                counts[group, name, outcome] += 1
                is_fine = outcome == "correct" or (outcome == "refused" and group != "one meaning")
                if show and not is_fine and not (sent.lossy and outcome == "other bytes"):
                    print(f"## {index} {group}, {name}, {form}: {outcome}\n{call[1]}\n{detail!r}")
    return counts


def report(counts: Counter) -> None:
    def row(title: str, group: str, slip: str | None = None) -> None:
        cells = [
            sum(n for (g, s, o), n in counts.items() if (g, o) == (group, outcome) and slip in (None, s))
            for outcome in OUTCOMES
        ]
        share = f"{cells[0] / max(1, sum(cells)):.2%}"
        print(f"{title:22}{sum(cells):8,}{share:>9}" + "".join(f"{cell:17,}" for cell in cells))

    print(f"{'':22}{'calls':>8}{'':9}" + "".join(f"{outcome:>17}" for outcome in OUTCOMES))
    for slip in SLIPS:
        row(f"  {slip}", "one meaning", slip)
    for group in ("one meaning", "bytes lost", "several places", "placeholder"):
        row(group, group)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repositories", nargs="+", type=Path)
    parser.add_argument("--hunks", type=int, default=400, help="from each repository")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--show", action="store_true", help="print each call that went wrong")
    options = parser.parse_args()
    hunks = [
        hunk
        for repository in options.repositories
        for hunk in islice(real_hunks(repository, Random(options.seed)), options.hunks)
    ]
    with tempfile.TemporaryDirectory() as folder:
        os.environ["LSP_AGENT_HOME"] = folder
        (root := Path(folder, "project").resolve()).mkdir()
        counts = asyncio.run(measure(hunks, Project(root), options.seed, options.show))
    print(f"{len(hunks):,} hunks: {dict(Counter(Path(hunk.path).suffix for hunk in hunks))}")
    report(counts)


if __name__ == "__main__":
    main()
