"""What is written down about each repository: its own checks, and the paths that they cover."""

import tomllib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pathspec import GitIgnoreSpec

KNOWN = tuple(Path(__file__).with_name(f"{name}.toml") for name in ("repositories", "held_out", "tests_only"))
SOURCE_SUFFIXES = (".py", ".pyi", ".ts", ".tsx", ".mts", ".js", ".jsx", ".mjs", ".vue", ".svelte", ".go")


@dataclass(frozen=True)
class Command:
    run: str  # a shell command
    format: str  # how it prints errors: a key of `errors.PARSERS`
    folder: str
    when: GitIgnoreSpec  # it runs only for a draft that changes one of these paths

    def is_affected_by(self, paths: Iterable[str]) -> bool:
        return any(self.when.match_file(path) for path in paths)


@dataclass(frozen=True)
class Repository:
    name: str
    head: str
    commits: int
    sources: GitIgnoreSpec  # where a commit must change a source file to be chosen
    covers: GitIgnoreSpec  # what the type-check commands read
    commands: Sequence[Command]
    held_out: bool
    needs_prepare: bool
    runner: str  # of its tests, or empty if they are not replayed

    def is_source(self, path: str) -> bool:
        return path.endswith(SOURCE_SUFFIXES) and self.sources.match_file(path)

    def is_covered(self, path: str) -> bool:
        return path.endswith(SOURCE_SUFFIXES) and self.covers.match_file(path)


def load(files: Iterable[Path]) -> dict[str, Repository]:
    return {
        name: _repository(name, table)
        for file in files
        for name, table in tomllib.loads(file.read_text("utf-8")).items()
    }


def _repository(name: str, table: dict[str, Any]) -> Repository:
    commands = [
        Command(entry["run"], entry["format"], folder, _paths(entry.get("when", ["*"]), folder))
        for entry in table["commands"]
        for folder in entry.get("folders", ["."])
    ]
    return Repository(
        name=name,
        head=table.get("head", "HEAD"),
        commits=table["commits"],
        sources=_paths(table.get("sources", ["*"])),
        covers=_paths(table["covers"]),
        commands=commands,
        held_out=table.get("held_out", False),
        needs_prepare=table.get("needs_prepare", False),
        runner=table.get("runner", ""),
    )


def _paths(patterns: Iterable[str], folder: str = ".") -> GitIgnoreSpec:
    return GitIgnoreSpec.from_lines(pattern.replace("{folder}", folder) for pattern in patterns)
