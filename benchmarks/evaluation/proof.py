"""Runs the evaluation's own command on a model whose result is known beforehand. It needs no key.

    python -m benchmarks.evaluation.proof right|wrong|failing|suppressing|llama [FLAG ...]

The scripted models find the project by the status message, so they cannot do `--without status`.
"""

import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from itertools import takewhile
from pathlib import Path

from benchmarks.evaluation.subjects import RELEASES, unpacked
from tests.support.environment import KEPT_VARIABLES, REPOSITORY
from tests.support.llama import llama_server
from tests.support.model_server import ModelServer, SeenRequest, call, say
from tests.support.model_server.steps import Answer

# From a file's faulty text, its original, and the numbers of the lines to fix, to the model's text.
Rewrite = Callable[[str, str, set[int]], str]


def _suppressed(faulty: str, _: str, numbers: set[int]) -> str:
    lines = enumerate(faulty.split("\n"), 1)
    return "\n".join(line + "  # ty: ignore  # noqa" * (number in numbers) for number, line in lines)


REWRITES: dict[str, Rewrite] = {
    "right": lambda _, original, __: original,
    "wrong": lambda faulty, original, _: original + 'int("wrong")\n' * (faulty != original),
    "failing": lambda faulty, original, _: faulty + "# Looked at.\n" * (faulty != original),
    "suppressing": _suppressed,
}
_LLAMA_SETTINGS = 'max_steps = 1\n[models."openai-chat:smol"]\nprice = { input = 0, output = 0 }\n'


def scripted(rewrite: Rewrite, originals: Mapping[str, str]) -> Callable[[SeenRequest], Answer]:
    """It makes one edit, and then stands by it."""

    def edits(request: SeenRequest) -> Iterator[dict[str, str]]:
        root = Path(re.findall(r"Folder: (\S+)", request.opening)[0])
        places = re.findall(r"(?m)^(\S+?):(\d+):\d+: ", request.opening.partition('role="to fix"')[2])
        for path, original in originals.items():
            if (root / path).is_file():
                faulty = (root / path).read_text("utf-8")
                text = rewrite(faulty, original, {int(line) for file, line in places if file == path})
                if text != faulty:
                    yield {"path": path, **_difference(faulty, text)}

    return lambda request: (
        say("That is all.") if request.results else call("edit", edits=[*edits(request)], done="Fixed it.")
    )


def _difference(old: str, new: str) -> dict[str, str]:
    """With as many lines around it as make it match once."""
    before, after = old.splitlines(keepends=True), new.splitlines(keepends=True)
    head = _shared(before, after)
    tail = _shared(before[head:][::-1], after[head:][::-1])
    while old.count("".join(before[head : len(before) - tail])) != 1:
        head, tail = max(head - 1, 0), max(tail - 1, 0)
    return {
        "old": "".join(before[head : len(before) - tail]),
        "new": "".join(after[head : len(after) - tail]),
    }


def _shared(one: Sequence[str], other: Sequence[str]) -> int:
    return sum(takewhile(bool, map(str.__eq__, one, other)))


def main(name: str, flags: Sequence[str]) -> int:
    with ExitStack() as stack:
        home = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        subjects = [unpacked(release, home / "releases", print) for release in RELEASES]
        if name == "llama":
            server = stack.enter_context(llama_server(home, reply_tokens=48))
            model = server.model("openai-chat")
            (home / "config.toml").write_text(_LLAMA_SETTINGS)
        else:
            server = stack.enter_context(ModelServer())
            model = server.model("anthropic")
            originals = {path: text for subject in subjects for path, text in subject.sources().items()}
            server.answer_all(scripted(REWRITES[name], originals))
        variables = {key: os.environ[key] for key in KEPT_VARIABLES & os.environ.keys()}
        variables |= {"HOME": str(home), "LSP_AGENT_HOME": str(home), **server.env}
        command = [sys.executable, "-m", "benchmarks.evaluation", "--model", model, "--max-cost", "5", *flags]
        return subprocess.run(command, cwd=REPOSITORY, env=variables).returncode


if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[1] not in (*REWRITES, "llama"):
        sys.exit(__doc__)
    sys.exit(main(sys.argv[1], sys.argv[2:]))
