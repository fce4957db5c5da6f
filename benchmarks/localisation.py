"""How often the symbol map ranks first a file that a real change touched, beside BM25. No model is involved.

    python -m benchmarks.localisation issues ISSUES_JSONL CLONES_FOLDER
    python -m benchmarks.localisation commits [--each N] CLONE...

ISSUES_JSONL has an issue a line, with `repo`, `base_commit`, `problem_statement` and `patch` under the key
`meta_data`. CLONES_FOLDER has a git clone for each repository, named `name` or `owner__name`.
The published figures use gersteinlab/LocAgent's
`evaluation/loc_output/locagent/claude_3-5/loc_outputs.jsonl`, without Django, matplotlib and scikit-learn.
Those three were held out, and each of their issues was ranked on the newest of 15 releases to which its fix
still applies. For 41 of 160 there was none. The last two were wheels, with no examples to mislead a ranking.

With `commits`, a commit's message is the query, on its parent. The newest commits are taken that have a
subject of three words or more, and modify one to five source files that are not tests. Those are the answer.

The clones are only read: each commit is checked out in a temporary folder.
"""

import argparse
import asyncio
import json
import re
import subprocess
import sys
from collections import Counter, defaultdict
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import bm25
from lsp_agent.symbols.index import SymbolIndex
from lsp_agent.symbols.languages import LANGUAGES, language_of
from lsp_agent.workspace.snapshot import Snapshot
from lsp_agent.workspace.traversal import IGNORE_FILES
from lsp_agent.workspace.tree import Tree

CUTOFFS = (1, 5, 10)
# No other file affects the map, and a clone may lack its large data files.
INDEXED_FILES = (*IGNORE_FILES, *(f"*{ending}" for language in LANGUAGES for ending in language.extensions))
MOST_FILES = 5
# The product has its own idea of a test, which is part of what is measured.
TEST = re.compile(r"(^|/)(tests?|__tests__|testdata)/|[._-](test|spec)(-d)?\.\w+$|(^|/)test_")
TRAILER = re.compile(r"(?im)^[\w-]+-by:.*$")
METHODS = ("the map", "BM25", "BM25, no tests")

Tally = Counter[tuple[str, int] | str]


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
    return subprocess.run(command, capture_output=True, check=True, text=True, errors="replace").stdout


def read_commits(clone: Path) -> Iterator[Issue]:
    """The newest first."""
    log = git(
        clone, "log", "--no-merges", "--no-renames", "--name-status", "-2000", "--format=%x01%P%x00%B%x00"
    )
    for entry in log.split("\x01")[1:]:
        parent, message, files = entry.split("\0")
        modified = re.findall(r"(?m)^M\t(.+)$", files)
        sources = frozenset(path for path in modified if language_of(path) and not TEST.search(path))
        if parent and 0 < len(sources) <= MOST_FILES and len(message.partition("\n")[0].split()) >= 3:
            yield Issue(str(clone), parent, TRAILER.sub("", message).strip(), sources)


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


def rankings(issue: Issue, index: SymbolIndex, snapshot: Snapshot) -> Iterator[list[str]]:
    """One for each of `METHODS`, all of the same files."""
    yield [file.path for file in index.rank(snapshot, issue.text, limit=max(CUTOFFS))]
    plain = bm25.rank(
        {path: snapshot.text(path) for path in snapshot.paths() if language_of(path)}, issue.text
    )
    yield plain
    yield [path for path in plain if not TEST.search(path)]


def row(name: str, tally: Tally) -> str:
    shares = (f"{tally[method, cutoff] / tally['issues']:>8.1%}" for method in METHODS for cutoff in CUTOFFS)
    return f"{name[-36:]:<36}{tally['issues']:>7}{''.join(shares)}"


async def measure(issues: Sequence[Issue], clone_of: Callable[[str], Path | None]) -> None:
    by_repository = defaultdict[str, list[Issue]](list)
    for issue in issues:
        by_repository[issue.repository].append(issue)
    print(" " * 43 + "".join(f"{method:>{8 * len(CUTOFFS)}}" for method in METHODS))
    print(f"{'repository':<36}{'tasks':>7}" + "".join(f"{f'top {n}':>8}" for n in CUTOFFS) * len(METHODS))
    total = Tally()
    for repository, its_issues in sorted(by_repository.items()):
        tally = Tally()
        if clone := clone_of(repository):
            async for issue, index, snapshot in indexed(clone, its_issues):
                tally["issues"] += 1
                for method, paths in zip(METHODS, rankings(issue, index, snapshot), strict=True):
                    tally.update((method, n) for n in CUTOFFS if issue.changed_paths.intersection(paths[:n]))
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
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    kinds = parser.add_subparsers(dest="kind", required=True)
    issues = kinds.add_parser("issues")
    issues.add_argument("issues", metavar="ISSUES_JSONL", type=Path)
    issues.add_argument("clones", metavar="CLONES_FOLDER", type=Path)
    commits = kinds.add_parser("commits")
    commits.add_argument("clones", metavar="CLONE", type=Path, nargs="+")
    commits.add_argument("--each", type=int, default=75, help="commits of each clone")
    arguments = parser.parse_args()
    if arguments.kind == "issues":
        asyncio.run(measure(read_issues(arguments.issues), partial(find_clone, arguments.clones)))
    else:
        found = [each for clone in arguments.clones for each in islice(read_commits(clone), arguments.each)]
        asyncio.run(measure(found, Path))


if __name__ == "__main__":
    main()
