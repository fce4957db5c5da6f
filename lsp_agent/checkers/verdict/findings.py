"""The evidence about a draft, and the verdict that follows from it."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from lsp_agent.core.checks import Verdict

Kind = Literal[
    "new_error",
    "target_remains",
    "silenced",
    "no_answer",  # a checker crashed, timed out, stopped early or is missing
    "blind_spot",  # code that no checker looked at
    "not_installed",  # a dependency
    "unconfirmed",  # a target that no checker here reports
    "left_out",  # by the project, from type checking
    "not_code",
]


@dataclass(frozen=True)
class Finding:
    kind: Kind
    blocks: bool  # it rules out `verified`; otherwise the report only mentions it
    path: str  # with a line, where one is known; empty for the draft as a whole
    detail: str

    def __str__(self) -> str:
        return f"{self.path}: {self.detail}" if self.path else self.detail


def verdict_of(findings: Iterable[Finding]) -> Verdict:
    blocking = {finding.kind for finding in findings if finding.blocks}
    if blocking & {"new_error", "target_remains"}:
        return "failing"
    if "silenced" in blocking:
        return "suppressed"
    return "unchecked" if blocking else "verified"
