"""The real server behind an editor with a plugin, timed from the editor's side."""

import os
import tarfile
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.speed.instant_model import InstantModel, Json, Step
from benchmarks.speed.processes import scrubbed
from tests.support.editor import Editor, span
from tests.support.environment import TOOLS
from tests.support.plugin import PLUGIN, sent


@contextmanager
def workbench() -> Iterator[tuple[Path, InstantModel]]:
    """A scratch folder and a model. Meanwhile this process's own environment is scrubbed."""
    earlier = dict(os.environ)
    with tempfile.TemporaryDirectory() as scratch, InstantModel() as model:
        os.environ.clear()
        os.environ.update(scrubbed(Path(scratch), model.url))
        try:
            yield Path(scratch).resolve(), model
        finally:
            os.environ.clear()
            os.environ.update(earlier)


def unpack_django(folder: Path) -> Path:
    with tarfile.open(TOOLS / "django.tar.gz") as archive:
        archive.extractall(folder, filter="data")
        return folder / archive.getnames()[0].partition("/")[0]


def edit(done: str | None, *edits: tuple[str, str, str]) -> Step:
    changes = [{"path": path, "old": old, "new": new} for path, old, new in edits]
    return "edit", {"edits": changes} | ({"done": done} if done else {})


class Served(Editor):
    def __init__(self, root: Path, **settings: object) -> None:
        began = time.monotonic()
        super().__init__(root, capabilities=PLUGIN, options={"settings": settings})
        self.start_seconds = time.monotonic() - began

    def fix(self, path: str, wrong: str) -> tuple[float, Json]:
        """Picks Fix on the editor's error at that text. Gives the seconds to the preview, and the review."""
        before = self.text(path).partition(wrong)[0]
        column = len(before.rpartition("\n")[2])
        place = span(before.count("\n"), column, end=column + len(wrong))
        error = {"range": place, "severity": 1, "source": "Pylance", "message": "Wrong type"}
        actions = self.actions(path, place, [error])
        self.forget()
        began = time.monotonic()
        self.pick(actions, "Fix with agent")
        ended = self.expect("lspAgent/ended")["params"]
        seconds = time.monotonic() - began
        assert ended["show"] == "review", ended
        review = sent(self, "review")[-1]
        assert review["verdict"] == "verified", review
        return seconds, review

    def decide(self, decision: str, review: Json) -> None:
        self.request(
            f"lspAgent/{decision}",
            {"session": review["session"], "hunks": [h["id"] for f in review["files"] for h in f["hunks"]]},
        )

    def retype(self, path: str, text: str) -> None:
        self.change(path, (span(0, 0, self.text(path).count("\n"), 0), text))

    def forget(self) -> None:
        self.received.clear()
        self._unread.clear()
