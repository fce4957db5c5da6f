"""What earlier runs of a suite have shown, to choose the related tests by. These calls block."""

import json
from collections import Counter
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

from lsp_agent.core.text import digest
from lsp_agent.testing.results import Reading
from lsp_agent.testing.suites import Suite


@dataclass
class History:
    seconds: float | None = None  # of the whole suite
    seconds_by_file: dict[str, float] = field(default_factory=dict)
    covering: dict[str, list[str]] = field(default_factory=dict)  # for a source, the test files that ran it
    failing: list[str] = field(default_factory=list)  # the test files that the latest draft broke

    @classmethod
    def load(cls, folder: Path, suite: Suite) -> "History":
        with suppress(OSError, ValueError, TypeError):  # it is only a cache
            return cls(**json.loads(_file(folder, suite).read_bytes()))
        return cls()

    def save(self, folder: Path, suite: Suite) -> None:
        with suppress(OSError):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            _file(folder, suite).write_text(json.dumps(asdict(self)), "utf-8")

    def learn(self, whole: Reading) -> None:
        if whole.cases and not whole.stopped_early and whole.exit_code is not None:
            by_file: Counter[str] = Counter()
            for case in whole.cases:
                by_file.update({case.file: case.seconds})
            self.seconds = whole.seconds
            self.seconds_by_file = dict(by_file)
            self.covering |= {
                path: sorted(files) for path, files in whole.coverage.test_files.items() if files
            }


def _file(folder: Path, suite: Suite) -> Path:
    return folder / f"{digest(suite.folder, suite.command)[:16]}.json"
