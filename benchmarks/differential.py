"""Compares our verdict with the same checker's own command, run on a copy with the edit applied.

    python -m benchmarks.differential [--seed N] [CHECKER ...]

It needs what .ci/install fetches. One warm checker judges all the edits to a package, as in an editor.
The command starts afresh each time, and nothing of ours reads its output.
"""

import argparse
import asyncio
import json
import os
import re
import shutil
import statistics
import subprocess
import tempfile
import time
import venv
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random

from benchmarks.differential_edits import PYTHON, TYPESCRIPT, Edit, Editor, seeded_edits
from lsp_agent import process
from lsp_agent.checkers import Checks
from lsp_agent.config.settings import Settings
from lsp_agent.core.tasks import Targets
from lsp_agent.workspace.snapshot import Snapshot
from lsp_agent.workspace.tree import Tree

TOOLS = Path(__file__).resolve().parents[1] / ".tools"
# Where each package's sources go. markdown-it is a monorepo of two editable installs.
PACKAGES = {
    "click": {"python/click": "src/click"},
    "h11": {"python/h11": "h11"},
    "packaging": {"python/packaging": "src/packaging"},
    "markdown-it": {
        "python/markdown_it": "packages/parser/src/markdown_it",
        "python/mdurl": "packages/url/src/mdurl",
    },
    **{name: {f"node_modules/{name}/src": "src"} for name in ("immer", "redux", "rxjs")},
}
_OPTIONS = {"strict": True, "module": "preserve", "target": "es2022", "noEmit": True, "skipLibCheck": True}
_TSCONFIG = {"tsconfig.json": json.dumps({"compilerOptions": _OPTIONS, "include": ["src"]})}
_TSC = ("tsc", "--pretty", "false")
_TSC_ERROR = r"(?m)^(\S+)\(\d+,\d+\): error (.+)"


@dataclass(frozen=True)
class Checker:
    programs: str  # a folder in .tools
    settings: Mapping[str, str]
    command: Sequence[str]
    error: str  # a pattern for its file and its text
    edits: Mapping[str, int]  # how many for each package


CHECKERS = {
    "ty": Checker(
        "",
        {"ty.toml": ""},
        ("ty", "check", "--output-format", "concise", "--python", ".venv"),
        r"(?m)^(\S+?):\d+:\d+: error(.+)",
        {"click": 60, "h11": 48, "packaging": 48, "markdown-it": 60},
    ),
    "tsc": Checker(
        "typescript7/node_modules/.bin", _TSCONFIG, _TSC, _TSC_ERROR, {"immer": 72, "redux": 72, "rxjs": 60}
    ),
    "mypy": Checker(
        "python-checkers/bin",
        {"mypy.ini": "[mypy]\n"},
        ("mypy", "--python-executable", ".venv/bin/python", "."),
        r"(?m)^(\S+?):\d+: error: (.+)",
        {"packaging": 24, "markdown-it": 24},
    ),
    "basedpyright": Checker(
        "python-checkers/bin",
        {"pyproject.toml": '[tool.basedpyright]\ntypeCheckingMode = "standard"\n'},
        ("basedpyright",),
        r"(?m)^ +(\S+?):\d+:\d+ - error: (.+)",
        {"markdown-it": 24},
    ),
    "typescript-language-server": Checker(
        "typescript5/node_modules/.bin", _TSCONFIG, _TSC, _TSC_ERROR, {"redux": 24}
    ),
}


@dataclass(frozen=True)
class Result:
    kind: str
    verdict: str
    reason: str
    new_errors: Sequence[tuple[str, str]]  # by the command
    edit: Edit
    seconds: float

    @property
    def outcome(self) -> str:
        if self.verdict in ("verified", "failing") and (self.verdict == "failing") != bool(self.new_errors):
            return f"false {self.verdict}"
        return self.verdict


def sources(package: str) -> dict[str, str]:
    return {
        f"{place}/{file.relative_to(TOOLS / 'packages' / folder).as_posix()}": file.read_text("utf-8")
        for folder, place in PACKAGES[package].items()
        for file in sorted((TOOLS / "packages" / folder).rglob("*"))
        if file.suffix in (".py", ".ts", ".typed")
    }


def lay_out(root: Path, texts: Mapping[str, str | None]) -> None:
    for path, text in texts.items():
        if text is not None:
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            (root / path).write_text(text, "utf-8")
    if any(path.endswith(".py") for path in texts):
        venv.create(root / ".venv", symlinks=True)
        installs = "".join(f"{folder}\n" for folder in sorted(root.glob("packages/*/src")))
        (next(root.glob(".venv/lib/*/site-packages")) / "editable.pth").write_text(installs)


def errors_by_command(
    checker: Checker, root: Path, texts: Mapping[str, str | None], renamed: Mapping[str, str]
) -> Counter[tuple[str, str]]:
    lay_out(root, texts)
    name = checker.command[0]
    program = TOOLS / checker.programs / name if checker.programs else process.bundled_program(name, name)
    ran = subprocess.run([str(program), *checker.command[1:]], cwd=root, capture_output=True, text=True)
    shutil.rmtree(root)
    printed = re.sub(r"\w+", lambda word: renamed.get(word[0], word[0]), ran.stdout.replace(f"{root}/", ""))
    errors = Counter(re.findall(checker.error, re.sub(r"on line \d+", "", printed)))
    # ty also exits with 1 when it has only warnings.
    assert errors or ran.returncode == 0 or ": warning[" in printed, ran.stdout + ran.stderr
    return errors


async def compare(name: str, package: str, count: int, seed: int, scratch: Path) -> list[Result]:
    """The checker's programs must be on PATH."""
    checker, root, copy = CHECKERS[name], scratch / "project", scratch / "copy"
    texts = sources(package) | checker.settings
    language = TYPESCRIPT if "tsconfig.json" in texts else PYTHON
    lay_out(root, texts)
    before = errors_by_command(checker, copy, texts, {})
    settings = Settings.model_validate({"sandbox": {"readable": [str(TOOLS)]}})
    checks, tree, results = Checks(root, settings, scratch / "cache", trusted=True), Tree(root), []
    try:
        for kind, edit in seeded_edits(Editor(texts, language, Random(f"{seed} {name} {package}")), count):
            users, start = Snapshot(tree), time.perf_counter()
            report = await checks.check(users.with_texts(edit.texts), Targets())
            seconds = time.perf_counter() - start
            assert name in report.checkers or report.verdict != "verified", report
            new = errors_by_command(checker, copy, texts | edit.texts, edit.renamed) - before
            results.append(Result(kind, report.verdict, report.reason, [*new], edit, seconds))
    finally:
        await checks.close()
    return results


def row(title: str, results: Sequence[Result]) -> str:
    counts = Counter(result.outcome for result in results)
    columns = ("verified", "failing", "suppressed", "unchecked", "false verified", "false failing")
    median = statistics.median(result.seconds for result in results)
    return f"| {title} | {len(results)} | {' | '.join(str(counts[c]) for c in columns)} | {median:.2f} s |"


async def main(names: Sequence[str], seed: int) -> None:
    path, everything = os.environ["PATH"], []
    print(
        "| | Edits | Verified | Failing | Suppressed | Unchecked | False verified | False failing | Median |"
    )
    for name in names or CHECKERS:
        results = []
        for package, count in CHECKERS[name].edits.items():
            with tempfile.TemporaryDirectory() as scratch:
                os.environ["PATH"] = os.pathsep.join([str(TOOLS / CHECKERS[name].programs), path])
                results += (found := await compare(name, package, count, seed, Path(scratch).resolve()))
            for odd in (result for result in found if result.outcome not in ("verified", "failing")):
                said = (odd.outcome, package, odd.kind, [*odd.edit.texts][:3], odd.reason, odd.new_errors[:2])
                print("   ", *said, flush=True)
        print(row(name, results), flush=True)
        everything += results
    for kind in dict.fromkeys(result.kind for result in everything):
        print(row(kind, [result for result in everything if result.kind == kind]))
    print(row("all", everything))
    elsewhere = (r for r in everything if r.new_errors and not {p for p, _ in r.new_errors} & {*r.edit.texts})
    print(f"{len([*elsewhere])} edits broke only files that they did not touch.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkers", nargs="*", metavar="CHECKER", help=", ".join(CHECKERS))
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    asyncio.run(main(arguments.checkers, arguments.seed))
