"""Running a program apart from this machine's network and settings, and watching what it uses."""

import os
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

_SAMPLE_SECONDS = 0.025


def isolate() -> None:
    """Start this program again, in a network namespace that has only loopback."""
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        as_root = ["--map-root-user"] * (os.getuid() != 0)
        os.execvp("unshare", ["unshare", "--net", *as_root, *sys.orig_argv])
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)


def scrubbed(scratch: Path, model_url: str) -> dict[str, str]:
    for folder in ("home", "tmp"):
        (scratch / folder).mkdir(parents=True, exist_ok=True)
    return {
        "PATH": "/usr/bin:/bin",
        "HOME": f"{scratch}/home",
        "TMPDIR": f"{scratch}/tmp",
        "LANG": "C.UTF-8",
        "SHELL": "/bin/bash",
        "TZ": "UTC",
        "ANTHROPIC_API_KEY": "dummy",
        "ANTHROPIC_BASE_URL": model_url,
    }


def family(pid: int, parent_command: bytes = b"") -> Iterator[Path]:
    """The folders in /proc of a process and its descendants."""
    with suppress(OSError):  # processes end while we look
        folder = Path(f"/proc/{pid}")
        if (command := (folder / "cmdline").read_bytes()) != parent_command:  # not a fork before its exec
            yield folder
        for children in folder.glob("task/*/children"):
            with suppress(OSError):
                for child in children.read_text().split():
                    yield from family(int(child), command)


def resident(*processes: Path) -> float:
    """In MiB."""
    pages = 0
    for folder in processes:
        with suppress(OSError):
            pages += int((folder / "statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGESIZE") / 2**20


@dataclass(frozen=True)
class Usage:
    began: float
    seconds: float
    peak: float  # MiB, summed over the process and its descendants
    code: int
    output: str


def measure(command: Sequence[str | Path], folder: Path, variables: Mapping[str, str]) -> Usage:
    began, samples, over = time.monotonic(), [0.0], threading.Event()
    log = Path(variables["TMPDIR"], "output")

    def sample() -> None:
        while not over.wait(_SAMPLE_SECONDS):
            samples.append(resident(*family(child.pid)))

    with log.open("wb") as output:
        child = subprocess.Popen(
            command,
            cwd=folder,
            env={**variables, "PWD": str(folder)},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
        threading.Thread(target=sample, daemon=True).start()
        code, seconds = child.wait(), time.monotonic() - began
    over.set()
    with suppress(ProcessLookupError):
        os.killpg(child.pid, signal.SIGKILL)  # what is left of the group that we started
    return Usage(began, seconds, max(samples), code, log.read_text(errors="replace"))
