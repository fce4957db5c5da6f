"""The real packages that faults are put into, as pinned source releases."""

import hashlib
import shutil
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from benchmarks.differential import TOOLS
from lsp_agent.core.errors import UserError


@dataclass(frozen=True)
class Subject:
    """An unpacked release."""

    root: Path
    package: str  # the folder of its importable code
    tests: str

    @property
    def name(self) -> str:
        return PurePosixPath(self.package).name

    def is_source(self, path: str) -> bool:
        """The files that the model is given, and the only ones of a draft that reach the judge."""
        file = PurePosixPath(path)
        is_a_test = file.is_relative_to(self.tests) or file.name == "conftest.py"
        return file.is_relative_to(self.package) and file.suffix in (".py", ".pyi") and not is_a_test

    def sources(self) -> dict[str, str]:
        paths = (file.relative_to(self.root).as_posix() for file in sorted(self.root.rglob("*.py*")))
        return {path: (self.root / path).read_text("utf-8") for path in paths if self.is_source(path)}


@dataclass(frozen=True)
class Release:
    name: str
    version: str
    sha256: str
    package: str
    tests: str


# Each has annotations, imports only the standard library, and is not used by pytest itself.
RELEASES = (
    Release(
        "click",
        "8.1.8",
        "ed53c9d8990d83c2a27deae68e4ee337473f6330c040a31d4225c9574d16096a",
        "src/click",
        "tests",
    ),
    Release(
        "h11",
        "0.14.0",
        "8f19fbbe99e72420ff35c00b27a34cb9937e902a8b810e2c88300c6f0a3b699d",
        "h11",
        "h11/tests",
    ),
    Release(
        "tomlkit",
        "0.13.2",
        "fff5fe59a87295b278abd31bec92c15d9bc4a06885ab12bcea52c71119392e79",
        "tomlkit",
        "tests",
    ),
)


def unpacked(release: Release, folder: Path, say: Callable[[str], None]) -> Subject:
    archive = TOOLS / "evaluation" / f"{release.name}-{release.version}.tar.gz"
    if not archive.is_file():
        say(f"Downloading {release.name} {release.version}.")
        _download(release, archive)
    if hashlib.sha256(archive.read_bytes()).hexdigest() != release.sha256:
        raise UserError(f"{archive} is not the pinned release. Delete it, and run this again.")
    with tarfile.open(archive) as files:
        files.extraction_filter = getattr(tarfile, "data_filter", None)  # from Python 3.11.4 on
        files.extractall(folder)
    return Subject(folder / f"{release.name}-{release.version}", release.package, release.tests)


def _download(release: Release, archive: Path) -> None:
    archive.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=archive.parent) as scratch:
        wanted = Path(scratch, "wanted.txt")  # pip then checks the hash before it runs the release's build
        wanted.write_text(f"{release.name}=={release.version} --hash=sha256:{release.sha256}\n")
        options = ("--quiet", "--no-deps", "--no-binary", release.name, "--dest", scratch, "-r", str(wanted))
        ran = subprocess.run(
            [sys.executable, "-m", "pip", "download", *options], capture_output=True, text=True
        )
        if ran.returncode:
            why = ran.stderr.strip().rpartition("\n")[2]
            raise UserError(f"pip could not download {release.name} {release.version}: {why}")
        shutil.move(Path(scratch, archive.name), archive)
