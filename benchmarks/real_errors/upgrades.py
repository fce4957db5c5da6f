"""Lays out a published package before and after an upgrade of its dependencies. No install script is run."""

import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.real_errors.subjects import Subject, make_project


def install(subject: Subject, case: Path) -> None:
    """`before` and `after` have the same sources. `fixed` has only those of the later release."""
    add, separator = (_npm, "@") if subject.typescript else (_uv, "==")
    for world in (case / "before", case / "after"):
        add(world, [f"{subject.name}{separator}{subject.version}", *subject.before])
        _move_sources(subject, world, world)
    add(case / "after", subject.after)
    for world in (case / "before", case / "after"):
        make_project(subject, world)
    with TemporaryDirectory() as folder:
        add(Path(folder), [f"{subject.name}{separator}{subject.fixed}"])
        _move_sources(subject, Path(folder), case / "fixed")


def _move_sources(subject: Subject, root: Path, to: Path) -> None:
    if subject.typescript:
        for folder in subject.sources:
            shutil.copytree(root / "node_modules" / subject.name / folder, to / folder)
        return
    site = next(root.glob(".venv/lib/*/site-packages"))
    prefix = f"{subject.name.replace('-', '_')}-"
    record = next(file for file in site.glob("*/RECORD") if file.parent.name.lower().startswith(prefix))
    # By the record, since a dependency may share the folder.
    for path in filter(subject.owns, (line.partition(",")[0] for line in record.read_text().splitlines())):
        (to / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.move(site / path, to / path)


def _uv(root: Path, wanted: Sequence[str]) -> None:
    if not (root / ".venv").exists():
        root.mkdir(parents=True, exist_ok=True)
        _run(root, "uv", "venv", "--quiet", "--no-project", "--python", sys.executable)
    _run(root, "uv", "pip", "install", "--quiet", "--python", ".venv", "--only-binary", ":all:", *wanted)


def _npm(root: Path, wanted: Sequence[str]) -> None:
    root.mkdir(parents=True, exist_ok=True)
    quiet = ("--no-audit", "--no-fund", "--loglevel=error")
    _run(root, "npm", "install", "--prefix=.", "--ignore-scripts", "--legacy-peer-deps", *quiet, *wanted)


def _run(folder: Path, *command: str) -> None:
    subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
