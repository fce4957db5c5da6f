"""What a test runner's output says: pytest, unittest, node --test, Jest, Vitest, go test and cargo test."""

import re
from dataclasses import dataclass

_FAILURES = [
    re.compile(pattern, re.MULTILINE)
    for pattern in (
        r"^(?:FAILED|ERROR) (\S+\.py(?:::.+?)?)(?: - .*)?$",
        r"^(?:FAIL|ERROR): (\w+ \([\w.]+\))",
        r"^\s*not ok \d+ - (.+?)(?: # .*)?$",
        r"^\s*✖ (.+) \([\d.]+ms\)$",
        r"^\s*● (?!Console$)(.+)$",
        r"^\s*FAIL\s+(\S+ > .+)$",
        r"^\s*--- FAIL: (\S+)",
        r"^FAIL\s+(\S+) \[(?:build|setup) failed\]",
        r"^test (.+?)(?: \(line \d+\))? \.\.\. FAILED$",
    )
]
_COUNTS = re.compile(
    r"^=* ?(\d+ (?:passed|failed|errors?|skipped|deselected|xfailed)\b.*?) in [\d.]+s"
    r"|^(Ran \d+ tests?) in|^[#ℹ] ((?:pass|fail) \d+)$|^\s*Tests:?\s+(\d+ .+)$"
    r"|^test result: \w+\. (\d+ passed; \d+ failed)|^(ok)\s+\S+\s+(?:[\d.]+s|\(cached\))$",
    re.MULTILINE,
)
_NOTHING_RAN = re.compile(r"no tests ran|No tests? (?:files )?found|\[no test files\]|\[no tests to run\]")
_SOME_PASSED = re.compile(r"\b[1-9]\d* (?:passed|packages? ok)|\bpass [1-9]|Ran [1-9]")
_STOPPED_EARLY = re.compile(r"stopping after \d+ failures?|Interrupted: \d+ errors? during collection")


@dataclass(frozen=True)
class Reading:
    failures: tuple[str, ...]
    counts: str  # in the runner's words
    some_passed: bool
    nothing_ran: bool
    stopped_early: bool


def read_output(output: str) -> Reading:
    failures = dict.fromkeys(name.strip() for pattern in _FAILURES for name in pattern.findall(output))
    found = ["".join(groups) for groups in _COUNTS.findall(output)]
    packages = [f"{found.count('ok')} package{'s' * (found.count('ok') > 1)} ok"] * ("ok" in found)
    parts = dict.fromkeys([*(count for count in found if count != "ok"), *packages])
    counts = ", ".join(part for part in parts if part != "0 passed; 0 failed" or len(parts) == 1)
    some_passed = bool(_SOME_PASSED.search(counts))
    nothing_ran = not some_passed and not failures and bool(counts or _NOTHING_RAN.search(output))
    return Reading(
        tuple(failures), counts[:200], some_passed, nothing_ran, bool(_STOPPED_EARLY.search(output))
    )
