"""Fixes and the symbol map in Django's source release."""

import asyncio
import shutil
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from benchmarks.speed import processes
from benchmarks.speed.agents import AIDER, AIDER_OFFLINE, CLAUDE
from benchmarks.speed.instant_model import InstantModel
from benchmarks.speed.rows import Row
from benchmarks.speed.served import Served, edit
from lsp_agent.process import bundled_program
from lsp_agent.symbols.index import SymbolIndex
from lsp_agent.symbols.rendering import map_text
from lsp_agent.workspace.snapshot import Snapshot
from lsp_agent.workspace.tree import Tree
from tests.support.cli import COMMAND
from tests.support.files import git

_FILE = "django/utils/text.py"
_WRONG = "sentence.split()"
_SEEDED = f"\n\ndef word_count(sentence: str) -> int:\n    return {_WRONG}  # %s\n"
_MENDING = (_FILE, f"return {_WRONG}", f"return len({_WRONG})")
_SIGNATURE = (_FILE, "def capfirst(x)", "def capfirst(x, locale=None)")
_NAMES = ("Model", "QuerySet", "HttpRequest", "Paginator", "Form", "Template")
_MAP_TOKENS = 4096
_AIDERS_QUERIES = f"""
import os, subprocess, time
from aider.io import InputOutput
from aider.models import Model
from aider.repomap import RepoMap
listed = subprocess.check_output(["git", "ls-files", "-z"], text=True)
files = [*map(os.path.abspath, listed.split("\\0")[:-1])]
maps = RepoMap({_MAP_TOKENS}, os.getcwd(), Model("{CLAUDE}"), InputOutput(pretty=False), refresh="always")
for name in {_NAMES}:
    began = time.monotonic()
    assert maps.get_repo_map([], files, mentioned_idents={{name}})
    print("\\nseconds", time.monotonic() - began)
"""


def fixes(scratch: Path, root: Path, model: InstantModel, runs: int) -> Iterator[Row]:
    def ty(*paths: str) -> float:
        command = [str(bundled_program("ty", "ty")), "check", "--output-format", "concise", *paths]
        return processes.measure(command, root, processes.scrubbed(scratch, model.url)).seconds

    def fix(mark: str, pause: float, *edits: tuple[str, str, str]) -> float:
        editor.retype(_FILE, text + _SEEDED % mark)
        model.script.append(edit("Counts the words.", *edits))
        time.sleep(pause)  # for longer than a listing of the files stands
        seconds, review = editor.fix(_FILE, _WRONG)
        editor.decide("reject", review)
        return seconds

    subprocess.run([*COMMAND, "map"], cwd=root, capture_output=True, check=True)
    with Served(root) as editor:
        editor.open(_FILE)
        text = editor.text(_FILE)
        fix("warming up", 0, _MENDING, _SIGNATURE)
        body = [(fix(f"body {run}", 1, _MENDING), ty(_FILE)) for run in range(3 * runs)]
        signature = [(fix(f"signature {run}", 1, _MENDING, _SIGNATURE), ty()) for run in range(runs)]
    ours, theirs = map(median, zip(*body, strict=True))
    yield Row("Warm fix in Django, interface unchanged", ours, "`ty check` of that file", theirs, 1.5)
    ours, theirs = map(median, zip(*signature, strict=True))
    yield Row("The same, a signature changed", ours, "`ty check` of Django", theirs, 1 / 8)


def maps(scratch: Path, root: Path, model: InstantModel, runs: int) -> Iterator[Row]:
    def seconds(command: list[str | Path], home: str) -> float:
        variables = processes.scrubbed(scratch / home, model.url) | {"LITELLM_LOCAL_MODEL_COST_MAP": "True"}
        used = processes.measure(command, root, variables)
        assert used.code == 0, used.output
        outputs.append(used.output)
        return used.seconds

    for command in ("init -q", "add .", "commit -qm Django"):
        git(root, *command.split())
    outputs: list[str] = []
    ours = [[seconds([*COMMAND, "map"], f"map{run}") for _ in ("cold", "warm")] for run in range(runs)]
    aider = [AIDER / "aider", "--model", CLAUDE, *AIDER_OFFLINE, "--no-gitignore", "--show-repo-map"]
    theirs = [seconds(aider, "aider") for _ in ("cold", "warm")]
    seconds([AIDER / "python", "-P", "-c", _AIDERS_QUERIES], "aider")
    their_queries = [
        float(line.split()[1]) for line in outputs[-1].splitlines() if line.startswith("seconds")
    ]
    for cache in root.glob(".aider.tags.cache*"):
        shutil.rmtree(cache)

    cold, warm = map(median, zip(*ours, strict=True))
    yield Row("Map of Django, cold", cold, "aider", theirs[0], 1 / 8)
    yield Row("Map of Django, warm", warm, "aider", theirs[1], 1 / 20)
    queries = asyncio.run(_queries(root, scratch / "cache"))
    yield Row(
        "Map of Django, a new query in process",
        median(queries[1:]),
        "aider",
        median(their_queries[1:]),
        1 / 100,
    )


async def _queries(root: Path, cache: Path) -> list[float]:
    """Each with a look at the disk for changes, as a task makes, and as aider does."""
    index, tree, times = SymbolIndex(root, cache), Tree(root, watched=True), []
    for name in _NAMES:
        await asyncio.sleep(1)  # for longer than a listing of the files stands
        snapshot = Snapshot(tree)
        began = time.monotonic()
        await index.refresh(snapshot)
        assert map_text(index.rank(snapshot, name), _MAP_TOKENS)
        times.append(time.monotonic() - began)
    await index.close()
    tree.close()
    return times
