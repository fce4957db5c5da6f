"""The benchmark's command line, and its course through the clones."""

import argparse
import json
import shlex
import signal
import sys
from collections.abc import Callable
from dataclasses import asdict
from itertools import islice
from pathlib import Path

from benchmarks import replay as package
from benchmarks.replay import agreement, isolation, report, repositories, suites, timing
from benchmarks.replay.cases import Case, replay
from benchmarks.replay.clone import Clone, UnusableCloneError
from benchmarks.replay.oracle import Oracle
from benchmarks.replay.repositories import Repository
from benchmarks.replay.terminal import Terminal

PROGRAM = "python -m benchmarks.replay"


def main() -> int:
    """Returns 0 when the run is complete, whatever it found."""
    parser = _parser()
    options = parser.parse_args()
    known = repositories.load([*repositories.KNOWN, *options.repositories])
    clones = [Clone(folder.resolve()) for folder in options.clones]
    for clone in clones:
        if clone.root.name not in known:
            parser.error(f"No commands are written down for {clone.root.name}. Known: {', '.join(known)}.")
        if known[clone.root.name].needs_prepare and not clone.prepare_hook.exists():
            parser.error(f"The checks of {clone.root.name} read build output: provide {clone.prepare_hook}.")
        if not (options.tests or known[clone.root.name].commands):
            parser.error(f"No checks are written down for {clone.root.name}. It is for --tests.")
        if options.tests and not known[clone.root.name].runner:
            parser.error(f"No test runner is written down for {clone.root.name}.")
    isolation.restart_isolated()
    signal.signal(signal.SIGTERM, signal.default_int_handler)

    options.cache.mkdir(parents=True, exist_ok=True)
    results_file = options.results or options.cache / "results.jsonl"
    described = [(known[clone.root.name], clone) for clone in clones]
    if options.tests:
        return _replay_tests(described, options, results_file)
    if options.check:
        return _compare_with_check(described, options, results_file)
    if options.speed:
        return _time(described)
    cases: list[Case] = []
    with results_file.open("a", encoding="utf-8") as results, isolation.temporary_home() as scratch:

        def record(clone: Clone, case: Case) -> None:
            cases.append(case)
            print(json.dumps({"outcome": case.outcome, **asdict(case)}), file=results, flush=True)
            print(f"{case.repository} {case.commit[:10]} {case.kind}: {case.outcome}", file=sys.stderr)
            if report.is_odd(case):
                print(report.describe(case, _rerun_command(options, clone)), flush=True)

        try:
            for clone in clones:
                _replay_clone(known[clone.root.name], clone, options, scratch / clone.root.name, record)
        except KeyboardInterrupt:
            print("Interrupted.", file=sys.stderr)
            return 130
        except UnusableCloneError as error:
            print(error, file=sys.stderr)
            return 1
        finally:
            print("\n".join(report.tables(cases)))
    if not cases:
        print("No chosen commit matches.", file=sys.stderr)
        return 1
    return 0


def _replay_clone(
    repository: Repository,
    clone: Clone,
    options: argparse.Namespace,
    scratch: Path,
    record: Callable[[Clone, Case], None],
) -> None:
    oracle = Oracle(repository, clone, options.cache / repository.name, scratch / "oracle-home")
    product_cache = None if options.oracle_only else scratch / "product-cache"
    with clone.borrowed():
        commits = clone.latest_commits(repository.head, repository.is_source)
        for commit in islice(commits, options.commits or repository.commits):
            if commit.id.startswith(options.only):
                for case in replay(repository, clone, oracle, commit, options.seed, product_cache):
                    record(clone, case)


def _replay_tests(
    clones: list[tuple[Repository, Clone]], options: argparse.Namespace, results_file: Path
) -> int:
    cases: list[suites.SuiteCase] = []
    seed = None if options.tests == "fixes" else options.seed
    with results_file.open("a", encoding="utf-8") as results, isolation.temporary_home() as scratch:
        for repository, clone in clones:
            terminal = Terminal(clone, repository.runner, scratch / "terminal")
            with clone.borrowed():
                commits = clone.latest_commits(repository.head, repository.is_source)
                if options.tests == "fixes":
                    commits = suites.fixes_with_a_test(repository, clone)
                for commit in islice(commits, options.commits or repository.commits):
                    if not commit.id.startswith(options.only):
                        continue
                    for case in suites.replay_tests(
                        repository, clone, terminal, commit, seed, scratch / "cache"
                    ):
                        cases.append(case)
                        print(json.dumps(asdict(case)), file=results, flush=True)
                        print(case if case.is_odd else f"{commit.id[:10]}: {case.ours}", flush=True)
    print("\n".join(suites.table(cases)))
    return int(not cases)


def _compare_with_check(
    clones: list[tuple[Repository, Clone]], options: argparse.Namespace, results_file: Path
) -> int:
    found: list[agreement.Pair] = []
    with results_file.open("a", encoding="utf-8") as results, isolation.temporary_home() as scratch:
        for repository, clone in clones:
            with clone.borrowed():
                commits = clone.latest_commits(repository.head, repository.is_source)
                for commit in islice(commits, options.commits or repository.commits):
                    if not commit.id.startswith(options.only):
                        continue
                    for pair in agreement.pairs(repository, clone, commit, options.seed, scratch / "cache"):
                        found.append(pair)
                        print(json.dumps(asdict(pair)), file=results, flush=True)
                        print(pair, flush=True)
    print("\n".join(agreement.table(found)))
    return int(not found)


def _time(clones: list[tuple[Repository, Clone]]) -> int:
    found: list[timing.Timing] = []
    with isolation.temporary_home() as scratch:
        for repository, clone in clones:
            with clone.borrowed():
                for each in timing.timings(repository, clone, scratch / repository.name):
                    found.append(each)
                    print(each, flush=True)
    print("\n".join(timing.table(found)))
    return int(not found)


def _rerun_command(options: argparse.Namespace, clone: Clone) -> str:
    words = [clone.root, "--cache", options.cache, "--seed", options.seed]
    for file in options.repositories:
        words += ["--repositories", file]
    if options.commits:
        words += ["--commits", options.commits]
    if options.oracle_only:
        words.append("--oracle-only")
    return f"{PROGRAM} {shlex.join(map(str, words))}"


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog=PROGRAM, description=package.__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("clones", nargs="+", type=Path, metavar="CLONE")
    add("--cache", type=Path, required=True, metavar="FOLDER", help="keeps the oracle's results between runs")
    add("--results", type=Path, metavar="FILE", help="appends JSON lines here, not to FOLDER/results.jsonl")
    add("--commits", type=int, metavar="N", help="replays this many of each clone, not its recorded number")
    add("--only", default="", metavar="COMMIT", help="replays just this one of the chosen commits")
    add("--oracle-only", action="store_true", help="fills the cache, and does not run the product")
    add("--tests", choices=["all", "fixes"], help="replays the tests: all commits, or fixes with a test")
    add("--check", action="store_true", help="compares the verdicts of `check --since` with the drafts'")
    add("--speed", action="store_true", help="times cold and warm verdicts beside the own commands")
    add("--seed", type=int, default=1, help="chooses the breaks")
    add(
        "--repositories", type=Path, action="append", default=[], metavar="TOML", help="describes more clones"
    )
    return parser
