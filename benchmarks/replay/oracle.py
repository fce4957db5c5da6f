"""Decides whether a draft is broken, by the repository's own commands before and after it."""

import hashlib
import json
import os
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Literal

from benchmarks.replay.clone import Clone, Commit
from benchmarks.replay.errors import PARSERS, Error
from benchmarks.replay.processes import Output, run
from benchmarks.replay.repositories import Command, Repository


@dataclass(frozen=True)
class Ruling:
    # "unknown": no new error was found, but a command could not run, so one may have been missed.
    answer: Literal["clean", "broken", "unknown"]
    details: Sequence[str]
    seconds: float  # of the commands that ran with the draft


class Oracle:
    """Outputs are cached by commit and command. Empty the cache after reinstalling a clone."""

    def __init__(self, repository: Repository, clone: Clone, cache: Path, home: Path) -> None:
        self._repository = repository
        self._clone = clone
        self._cache = cache
        self._home = home  # apart from the product's, so that neither warms the other's caches
        cache.mkdir(parents=True, exist_ok=True)
        home.mkdir(parents=True, exist_ok=True)

    def judge(self, commit: Commit, broken: Mapping[str, str]) -> Ruling:
        """Stops at the first command with a new error. One that passes needs no run on the parent."""
        seconds = 0.0
        crashes = []
        for command in self._repository.commands:
            if not command.is_affected_by([*commit.after, *broken]):
                continue
            after = self._output(command, commit.id, broken if command.is_affected_by(broken) else {})
            seconds += after.seconds
            if after.code == 0:
                continue
            before = self._output(command, commit.parent, {})
            old, new = self._errors(command, before), self._errors(command, after)
            title = f"`{command.run}` in {command.folder}"
            if before.code != 0 and not old:
                crashes.append(f"{title} cannot run on the parent: {before.excerpt}")
            elif not new:
                return Ruling("broken", [f"{title} no longer runs: {after.excerpt}"], seconds)
            elif added := new_errors(old, new, commit.renames):
                return Ruling("broken", [f"{title}: {error}" for error in added], seconds)
        return Ruling("unknown" if crashes else "clean", crashes, seconds)

    def seconds(self, commit: str, paths: Sequence[str]) -> float:
        """Of the commands that a change to these paths makes run, one after another. No build is counted."""
        self._clone.check_out(commit, {})
        self._clone.prepare()
        commands = (each for each in self._repository.commands if each.is_affected_by(paths))
        return sum(self._run(each, prepares=False).seconds for each in commands)

    def _output(self, command: Command, commit: str, texts: Mapping[str, str]) -> Output:
        key = hashlib.sha256(json.dumps([command.run, command.folder, texts]).encode()).hexdigest()
        file = self._cache / f"{commit[:12]}-{key[:16]}.json"
        if file.exists():
            return Output(**json.loads(file.read_text("utf-8")))
        self._clone.check_out(commit, texts)
        output = self._run(command)
        partial = file.with_suffix(".partial")
        partial.write_text(json.dumps(asdict(output)), "utf-8")
        partial.replace(file)
        return output

    def _run(self, command: Command, *, prepares: bool = True) -> Output:
        root = self._clone.root
        folder = root / command.folder
        if not folder.is_dir():  # the package is not in this commit
            return Output(0, "", "", 0.0)
        prepared = self._clone.prepare(command.folder) if prepares else Output(0, "", "", 0.0)
        if prepared.code != 0:
            return prepared
        tools = [str(base / name) for base in (folder, root) for name in (".venv/bin", "node_modules/.bin")]
        environment = os.environ | {
            "PATH": os.pathsep.join([*tools, os.environ["PATH"]]),
            "HOME": str(self._home),
            "MYPY_CACHE_DIR": str(self._home / "mypy"),
            "RUFF_NO_CACHE": "true",
        }
        output = run(["sh", "-c", command.run], folder, environment)
        # Without absolute paths, the cache also serves a clone in another place.
        stdout, stderr = (text.replace(f"{folder}/", "") for text in (output.stdout, output.stderr))
        return Output(output.code, stdout, stderr, prepared.seconds + output.seconds)

    def _errors(self, command: Command, output: Output) -> list[Error]:
        errors = PARSERS[command.format](f"{output.stdout}\n{output.stderr}")
        return [replace(error, path=os.path.normpath(Path(command.folder, error.path))) for error in errors]


def new_errors(before: Sequence[Error], after: Sequence[Error], renames: Mapping[str, str]) -> list[Error]:
    """An error is old if its file had one with the same message, on whatever line."""
    old = Counter((renames.get(error.path, error.path), _wording(error)) for error in before)
    added = []
    for error in after:
        key = (error.path, _wording(error))
        if old[key]:
            old[key] -= 1
        else:
            added.append(error)
    return added


def _wording(error: Error) -> str:
    return re.sub(r"line \d+|:\d+:\d+", "", error.message)
