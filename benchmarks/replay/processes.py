"""Runs a repository's program to its end, and leaves none of its children behind."""

import os
import signal
import subprocess
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Output:
    code: int
    stdout: str
    stderr: str
    seconds: float

    @property
    def excerpt(self) -> str:
        return " ".join(f"{self.stdout} {self.stderr}".split())[:400]


def run(arguments: Sequence[str], folder: Path, environment: Mapping[str, str] | None = None) -> Output:
    start = time.perf_counter()
    with subprocess.Popen(
        arguments,
        cwd=folder,
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        encoding="utf-8",
        errors="replace",
        start_new_session=True,
    ) as child:
        try:
            stdout, stderr = child.communicate()
        finally:
            with suppress(ProcessLookupError):
                os.killpg(child.pid, signal.SIGKILL)
    return Output(child.returncode, stdout, stderr, time.perf_counter() - start)
