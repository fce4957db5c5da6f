"""The result of running the project's tests on a draft."""

from dataclasses import dataclass
from typing import Literal

from lsp_agent.core.text import counted

TestStatus = Literal["passed", "failed", "running", "not_run"]


@dataclass(frozen=True)
class TestRun:
    status: TestStatus = "not_run"
    detail: str = ""  # the runner's own count, or why there is no result
    command: str = ""
    judged: str = ""  # the fingerprint of the snapshot that they ran on
    failures: tuple[str, ...] = ()  # new or targeted
    old_failures: tuple[str, ...] = ()  # these fail without the draft too, and do not count
    output: str = ""  # trimmed, and kept only of a run that did not pass

    @property
    def allows_applying(self) -> bool:
        return self.status in ("passed", "not_run")

    @property
    def headline(self) -> str:
        old = ""
        if self.old_failures:
            old = f"{counted(len(self.old_failures), 'test')} failed without the edit too"
        facts = "; ".join(filter(None, (self.detail, old)))
        command = f" ({self.command})" if self.command else ""
        return f"Tests {self.status.replace('_', ' ')}{command}{facts and ': '}{facts}."
