"""Checks that the pinned dependencies have wheels for each system, so that no user needs a compiler.

    python -m scripts.check_wheels

It needs uv, and asks the package index. docs/platforms.md names the systems that are left out.
"""

import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path

REPOSITORY = Path(__file__).parents[1]
SYSTEMS = (
    "x86_64-manylinux_2_28",
    "aarch64-manylinux_2_28",
    "aarch64-apple-darwin",
    "x86_64-apple-darwin",
    "x86_64-pc-windows-msvc",
)
PYTHONS = ("3.11", "3.14")
OLDEST_MACOS = "13.0"


def find_uv() -> str:
    folders = [str(REPOSITORY / ".tools/managers/bin"), *os.get_exec_path()]
    return shutil.which("uv", path=os.pathsep.join(folders)) or sys.exit("uv is missing: run .ci/install")


def trouble_on(system: str, python: str) -> str:
    """Empty if there is none."""
    command = [find_uv(), "pip", "compile", "--quiet", "pyproject.toml", "--constraint", "constraints.txt"]
    command += ["--only-binary", ":all:", "--python", sys.executable]
    command += ["--python-platform", system, "--python-version", python]
    variables = os.environ | {"MACOSX_DEPLOYMENT_TARGET": OLDEST_MACOS}
    done = subprocess.run(command, cwd=REPOSITORY, env=variables, capture_output=True, text=True, check=False)
    return (done.stderr or "uv failed") if done.returncode else ""


def main() -> int:
    targets = [*product(SYSTEMS, PYTHONS)]
    with ThreadPoolExecutor(2) as pool:
        troubles = [*pool.map(lambda target: trouble_on(*target), targets)]
    for (system, python), trouble in zip(targets, troubles, strict=True):
        print(f"{system}, Python {python}: {trouble or 'all are wheels'}")
    return int(any(troubles))


if __name__ == "__main__":
    sys.exit(main())
