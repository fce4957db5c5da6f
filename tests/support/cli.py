"""Runs the real command, in the scrubbed environment that every test has."""

import json
import subprocess
import sys
from dataclasses import dataclass

COMMAND = (sys.executable, "-P", "-m", "lsp_agent")


@dataclass(frozen=True)
class Ran:
    code: int
    raw: bytes
    err: str

    @property
    def out(self):
        return self.raw.decode()

    @property
    def json(self):
        return json.loads(self.raw)


def lsp_agent(folder, *arguments, command=COMMAND):
    done = subprocess.run(
        [*command, *arguments],
        cwd=folder,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        timeout=600,
        check=False,
    )
    ran = Ran(done.returncode, done.stdout, done.stderr.decode())
    assert "Traceback" not in ran.err, ran.err
    return ran
