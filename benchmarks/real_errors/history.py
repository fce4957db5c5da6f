"""Lays out real commits with their callers' half undone."""

import io
import re
import shutil
import subprocess
import tarfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.localisation import TEST, git
from benchmarks.real_errors.oracle import Oracle
from benchmarks.real_errors.subjects import Subject, make_project

_MOST_FILES = 12


def undone_commits(subject: Subject, clone: Path, folder: Path, oracle: Oracle) -> Iterator[Path]:
    """The newest first. `before` is the parent, and `after` the commit with the parent's callers.

    `fixed` has the commit's own callers.
    """
    options = ("--no-merges", "--no-renames", "--name-status", "--format=%x00%H")
    for entry in git(clone, "log", *options, subject.newest, "--", *subject.sources).split("\0")[1:]:
        commit = entry.split()[0]
        modified = [p for p in re.findall(r"(?m)^M\t(.+)$", entry) if subject.owns(p) and not TEST.search(p)]
        if 2 <= len(modified) <= _MOST_FILES and (callers := _callers(clone, commit, modified, oracle)):
            case = folder / commit[:10]
            for world, revision in (("before", f"{commit}~"), ("after", commit)):
                _export(subject, clone, revision, case / world)
            for path in callers:
                (case / "fixed" / path).parent.mkdir(parents=True, exist_ok=True)
                shutil.move(case / "after" / path, case / "fixed" / path)
                shutil.copy(case / "before" / path, case / "after" / path)
            yield case


def _callers(clone: Path, commit: str, paths: list[str], oracle: Oracle) -> list[str]:
    """The files edited near a name whose signature another file changed, and that are not such a file."""
    changed, edited = {}, {}
    for path in paths:
        old, new = (
            oracle.signatures(path, git(clone, "show", f"{at}:{path}")) for at in (f"{commit}~", commit)
        )
        changed[path] = {_called_as(name) for name in old if old[name] != new.get(name)}
    if not any(changed.values()):
        return []
    for path in paths:
        hunks = git(clone, "diff", "--unified=3", f"{commit}~", commit, "--", path)
        edited[path] = set(re.findall(r"\w+", re.sub(r"(?m)^[+@].*", "", hunks)))
    pairs = [
        (one, other) for one in paths for other in paths if one != other and changed[other] & edited[one]
    ]
    definers = {definer for _, definer in pairs}
    return sorted({caller for caller, _ in pairs} - definers)


def _called_as(qualified: str) -> str:
    owner, name = qualified.rsplit(".", 1)
    return owner if name in ("__init__", "constructor") else name


def _export(subject: Subject, clone: Path, revision: str, root: Path) -> None:
    for folder in subject.sources:
        data = subprocess.check_output(["git", "-C", str(clone), "archive", f"{revision}:{folder}"])
        with tarfile.open(fileobj=io.BytesIO(data)) as archive:
            paths = {each: f"{folder}/{each.name}" for each in archive}
            wanted = [each for each, path in paths.items() if subject.owns(path) and not TEST.search(path)]
            archive.extractall(root / folder, wanted, filter="data")
    make_project(subject, root)
