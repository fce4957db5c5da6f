"""How often the symbol map ranks first the file that an issue's real fix changed. No model is involved.

ISSUES_JSONL has an issue a line, with `repo`, `base_commit`, `problem_statement` and `patch` under the key
`meta_data`. CLONES_FOLDER has a git clone for each repository, named `name` or `owner__name`. The clones
are only read: each commit is checked out in a temporary folder.
"""

import argparse
import asyncio
import json
import re
import subprocess
import sys
from collections import Counter, defaultdict
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from lsp_agent.symbols.index import SymbolIndex
from lsp_agent.symbols.languages import LANGUAGES
from lsp_agent.workspace.snapshot import Snapshot
from lsp_agent.workspace.traversal import IGNORE_FILES
from lsp_agent.workspace.tree import Tree

CUTOFFS = (1, 5, 10)
# No other file affects the map, and a clone may lack its large data files.
INDEXED_FILES = (*IGNORE_FILES, *(f"*{ending}" for language in LANGUAGES for ending in language.extensions))


@dataclass(frozen=True)
class Issue:
    repository: str
    commit: str
    text: str
    changed_paths: frozenset[str]


def read_issues(file: Path) -> list[Issue]:
    return [
        Issue(
            data["repo"],
            data["base_commit"],
            data["problem_statement"],
            frozenset(re.findall(r"^diff --git a/(\S+) ", data["patch"], re.MULTILINE)),
        )
        for data in (json.loads(line)["meta_data"] for line in file.read_bytes().splitlines())
    ]


def git(folder: Path, *arguments: str) -> str:
    command = ["git", "-C", str(folder), *arguments]
    return subprocess.run(command, capture_output=True, check=True, text=True).stdout


def find_clone(clones: Path, repository: str) -> Path | None:
    owner, name = repository.split("/")
    return next((clone for clone in (clones / f"{owner}__{name}", clones / name) if clone.is_dir()), None)


def commit_time(clone: Path, commit: str) -> int | None:
    try:
        return int(git(clone, "show", "--no-patch", "--format=%ct", commit))
    except subprocess.CalledProcessError:
        return None


async def indexed(clone: Path, issues: Sequence[Issue]) -> AsyncIterator[tuple[Issue, SymbolIndex, Snapshot]]:
    """Each issue whose commit the clone has, with that commit indexed. In order of date, few files change."""
    times = {issue: time for issue in issues if (time := commit_time(clone, issue.commit))}
    with TemporaryDirectory() as name:
        folder = Path(name).resolve()
        root = folder / "project"
        git(folder, "clone", "--shared", "--no-checkout", str(clone.resolve()), root.name)
        git(root, "sparse-checkout", "set", "--no-cone", *INDEXED_FILES)
        index = SymbolIndex(root, folder / "cache")
        try:
            for issue in sorted(times, key=times.__getitem__):
                git(root, "checkout", "--force", "--detach", issue.commit)
                snapshot = Snapshot(Tree(root))
                await index.refresh(snapshot)
                yield issue, index, snapshot
        finally:
            await index.close()


def row(name: str, tally: Counter[int | str]) -> str:
    shares = (f"{tally[cutoff] / tally['issues']:>8.1%}" for cutoff in CUTOFFS)
    return f"{name:<28}{tally['issues']:>7}{''.join(shares)}"


async def measure(issues: Sequence[Issue], clones: Path) -> None:
    by_repository = defaultdict[str, list[Issue]](list)
    for issue in issues:
        by_repository[issue.repository].append(issue)
    print(f"{'repository':<28}{'issues':>7}" + "".join(f"{f'top {cutoff}':>8}" for cutoff in CUTOFFS))
    total = Counter[int | str]()
    for repository, its_issues in sorted(by_repository.items()):
        tally = Counter[int | str]()
        if clone := find_clone(clones, repository):
            async for issue, index, snapshot in indexed(clone, its_issues):
                paths = [file.path for file in index.rank(snapshot, issue.text, limit=max(CUTOFFS))]
                tally["issues"] += 1
                tally.update(cutoff for cutoff in CUTOFFS if issue.changed_paths.intersection(paths[:cutoff]))
        if tally:
            print(row(repository, tally), flush=True)
        if skipped := len(its_issues) - tally["issues"]:
            reason = "their commits are not in the clone" if clone else "there is no clone"
            print(f"{repository}: {skipped} issues not measured: {reason}", file=sys.stderr)
        total += tally
    if not total:
        sys.exit("No issue could be measured.")
    print(row("all", total))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("issues", metavar="ISSUES_JSONL", type=Path)
    parser.add_argument("clones", metavar="CLONES_FOLDER", type=Path)
    arguments = parser.parse_args()
    asyncio.run(measure(read_issues(arguments.issues), arguments.clones))


if __name__ == "__main__":
    main()
