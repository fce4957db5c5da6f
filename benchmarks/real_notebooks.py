"""Edits the cells of real notebooks at random, and checks that all else in each file stays as it was.

Run it as `python -m benchmarks.real_notebooks FOLDER…`. Nothing in a notebook is executed.
"""

import json
import random
import sys
from collections import Counter
from itertools import combinations
from pathlib import Path

from lsp_agent.core.errors import ToolError
from lsp_agent.workspace.diff import apply_hunks, hunks_between
from lsp_agent.workspace.disk import read_text
from lsp_agent.workspace.notebooks import Notebook, notebook_in

ADDED_LINE = 'print("it\'s \\"é\\"")\n'


def faults_in(notebook: Notebook, chance: random.Random) -> list[str]:
    """One cell gains a line, one is deleted, and one is added."""
    faults = []
    if notebook.with_text("", notebook.text) != notebook.json_text:
        faults.append("changed with no edit")
    pieces = [cell.marker + cell.body for cell in notebook.cells]
    expected = json.loads(notebook.json_text)
    edited, deleted = sorted(chance.sample(range(len(pieces)), 2))
    pieces[edited] = notebook.cells[edited].marker + ADDED_LINE + notebook.cells[edited].body
    del pieces[deleted], expected["cells"][deleted]
    after = notebook.with_text("", "".join(pieces) + "# %% [raw]\nThe end.\n")

    found = json.loads(after)
    source = "".join(found["cells"][edited].pop("source"))
    if source.rstrip("\n") != (ADDED_LINE + "".join(expected["cells"][edited].pop("source"))).rstrip("\n"):
        faults.append("has the wrong source")
    if found["cells"].pop()["source"] != ["The end."] or found != expected:
        faults.append("changed beyond the edit")
    hunks = hunks_between(notebook.json_text, after)
    choices = (chosen for count in range(len(hunks)) for chosen in combinations(hunks, count))
    if not all(notebook_in(apply_hunks(notebook.json_text, chosen)) for chosen in choices):
        faults.append("is broken by a partial accept")
    return faults


def main() -> None:
    counts: Counter[str] = Counter()
    for file in sorted(file for folder in sys.argv[1:] for file in Path(folder).rglob("*.ipynb")):
        try:
            notebook = notebook_in(read_text(file.parent, file.name) or "")
        except ToolError as refusal:
            counts[refusal.error_type] += 1
            continue
        if notebook is None or len(notebook.cells) < 2:
            counts["too few cells" if notebook else "not format 4"] += 1
            continue
        faults = faults_in(notebook, random.Random(file.name))
        counts["wrong" if faults else "right"] += 1
        for fault in faults:
            print(f"{file} {fault}")
    print(dict(counts))


if __name__ == "__main__":
    main()
