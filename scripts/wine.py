"""Runs the tests of a first day with Windows Python under Wine: `fix`, `run`, `serve` and Windows's own ways.

    python -m scripts.wine [PYTEST ARGUMENTS]

It needs Linux on x86-64 with Debian's wine, wine64, binutils and iproute2, micromamba and uv. What it
fetches stays in .tools/wine. The tests have a home of their own, and no network but loopback.

Wine 8 makes neither junctions nor symbolic links, has no working PowerShell, and cannot fork in MSYS's Bash.
Its cmd.exe expands a `%` in an argument twice, so such arguments are untested.
"""

import os
import shutil
import subprocess
import sys

from scripts.check_wheels import REPOSITORY, find_uv

FOLDER = REPOSITORY / ".tools/wine"
PYTHON = FOLDER / "python"
PREFIX = FOLDER / "prefix"
SOURCES = PREFIX / "drive_c/lsp-agent"
TESTS = (
    "tests/platforms/test_first_day.py",
    "tests/platforms/test_children.py",
    "tests/platforms/test_windows.py",
)
SECONDS = 900
# Rust programs, such as ty, import this. Wine 8 has the same function only under its older name.
FORWARDER = "LIBRARY bcryptprimitives.dll\nEXPORTS\nProcessPrng = advapi32.SystemFunction036\n"


def install_python() -> None:
    """3.11, because later ones call functions that Wine 8 lacks."""
    if not (PYTHON / "python.exe").exists():
        create = ["micromamba", "create", "--quiet", "--yes", "--prefix", PYTHON, "--platform", "win-64"]
        subprocess.run([*create, "--channel", "conda-forge", "python=3.11"], check=True)
        shutil.rmtree(PYTHON / "lib", ignore_errors=True)  # made for Linux, and Wine could take it for Lib
    packages = PYTHON / "Lib/site-packages"
    command = [find_uv(), "pip", "install", "--quiet", "--python", sys.executable, "--target", packages]
    command += ["--python-platform", "x86_64-pc-windows-msvc", "--python-version", "3.11"]
    command += ["--only-binary", ":all:", "--constraint", "constraints.txt", "-r", "pyproject.toml"]
    subprocess.run(
        [*command, "pytest", "pytest-asyncio", "pytest-xdist", "hypothesis"], cwd=REPOSITORY, check=True
    )
    (packages / "lsp_agent.pth").write_text("C:\\lsp-agent\n")


def make_prefix() -> None:
    system = PREFIX / "drive_c/windows/system32"
    if not system.exists():
        PREFIX.mkdir(exist_ok=True)
        in_wine("wineboot", "--init")
    if not (system / "bcryptprimitives.dll").exists():
        (FOLDER / "forwarder.def").write_text(FORWARDER)
        link = ["ld", "-m", "i386pep", "--shared", "--entry", "0", FOLDER / "forwarder.def"]
        subprocess.run([*link, "-o", system / "bcryptprimitives.dll"], check=True)
    # Wine's is a stub that runs nothing and reports success. Without it, commands go to cmd.exe.
    shutil.rmtree(system / "WindowsPowerShell", ignore_errors=True)


def copy_sources() -> None:
    shutil.rmtree(SOURCES, ignore_errors=True)
    for name in ("lsp_agent", "skills", "tests/support", "tests/platforms"):
        shutil.copytree(REPOSITORY / name, SOURCES / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "tests/__init__.py", "tests/conftest.py"):
        shutil.copyfile(REPOSITORY / name, SOURCES / name)


def in_wine(*command: str) -> int:
    """In namespaces of its own, so that every process of Wine's ends with it."""
    (FOLDER / "home").mkdir(exist_ok=True)
    variables = {
        "HOME": str(FOLDER / "home"),
        "PATH": "/usr/bin:/bin:/usr/sbin",
        "LANG": "C.UTF-8",
        "WINEPREFIX": str(PREFIX),
        "WINEPATH": f"Z:{PYTHON}".replace("/", "\\"),
        "WINEDEBUG": "-all",
    }
    apart = [
        "timeout",
        "--foreground",
        "--signal=KILL",
        str(SECONDS),
        "unshare",
        "--net",
        "--pid",
        "--kill-child",
        "--mount-proc",
    ]
    if os.geteuid():
        apart.append("--map-root-user")
    script = 'ip link set lo up && wine "$@"; code=$?; wineserver --kill; wineserver --wait; exit $code'
    # Windows Python cannot start on a file or a terminal of Linux's, so its output comes through a pipe.
    with subprocess.Popen(
        [*apart, "sh", "-c", script, "sh", *command],
        cwd=SOURCES if SOURCES.exists() else PREFIX,
        env=variables,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    ) as wine:
        assert wine.stdout
        for line in wine.stdout:
            print(line.decode("utf-8", "replace").rstrip(), flush=True)
    return wine.returncode


def main() -> int:
    if missing := [name for name in ("wine", "micromamba", "ld", "ip", "unshare") if not shutil.which(name)]:
        sys.exit(f"These are missing: {', '.join(missing)}")
    FOLDER.mkdir(parents=True, exist_ok=True)
    install_python()
    make_prefix()
    copy_sources()
    return in_wine(str(PYTHON / "python.exe"), "-m", "pytest", "-v", "-rsf", *TESTS, *sys.argv[1:])


if __name__ == "__main__":
    sys.exit(main())
