"""How time and memory grow with ten times the usual diagnostics, hunks, packages and steps.

python -m benchmarks.speed.growth [diagnostics] [hunks] [packages] [steps]
"""

import resource
import sys
from collections.abc import Callable
from pathlib import Path

from benchmarks.speed import processes
from benchmarks.speed.instant_model import InstantModel
from benchmarks.speed.served import edit, workbench
from tests.support.cli import COMMAND
from tests.support.files import git, write

ROUNDS = 5
CHECK = ["check", "--no-tests"]
Scenario = Callable[[Path, int, InstantModel], list[str]]  # writes a project, and gives the arguments


def committed(root: Path, files: dict[str, str]) -> None:
    write(root, files)
    for command in ("init -q", "add .", "commit -qm Start"):
        git(root, *command.split())


def functions(count: int, returned: str) -> str:
    return "".join(f"def f{n}() -> int:\n    return {returned.format(n)}\n\n\n" for n in range(count))


def diagnostics(root: Path, count: int, model: InstantModel) -> list[str]:
    """Old errors, which an edit at the top of their file moves."""
    committed(root, {"many.py": functions(count, "'{}'")})
    write(root, {"many.py": "ADDED = 1\n\n\n" + functions(count, "'{}'")})
    return CHECK


def hunks(root: Path, count: int, model: InstantModel) -> list[str]:
    committed(root, {"many.py": functions(count, "{}")})
    write(root, {"many.py": functions(count, "{} + 1")})
    return CHECK


def packages(root: Path, count: int, model: InstantModel) -> list[str]:
    """A workspace whose members all use the one that changes its signature."""
    files = {"pyproject.toml": '[tool.uv.workspace]\nmembers = ["packages/*"]\n'}
    for n in range(count):
        uses = '["p0"]' if n else "[]"
        files[f"packages/p{n}/pyproject.toml"] = f'[project]\nname = "p{n}"\ndependencies = {uses}\n'
        files[f"packages/p{n}/src/p{n}/__init__.py"] = (
            "from p0 import f0\n\nN = f0()\n" if n else functions(1, "0")
        )
    committed(root, files)
    write(root, {"packages/p0/src/p0/__init__.py": "def f0(start: int = 0) -> int:\n    return start\n"})
    return CHECK


def steps(root: Path, count: int, model: InstantModel) -> list[str]:
    """Reads and edits in turn, in files of ten functions."""
    committed(root, {f"m{n}.py": functions(10, "{}") for n in range(count // 20 + 1)})
    for n in range(count // 2):
        path, old = f"m{n // 10}.py", f"return {n % 10}\n"
        read = {"path": path, "start": n % 10 * 4 + 1, "end": n % 10 * 4 + 2}
        model.script += [("read", read), edit(None, (path, old, f"return {n % 10} + 1\n"))]
    model.script.append("Done.")
    return ["run", "Add one to each", "--max-steps", str(count + 1)]


def cpu_seconds() -> float:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def used_by(make: Scenario, count: int) -> tuple[float, float]:
    """Seconds of CPU, and peak MiB."""
    with workbench() as (scratch, model):
        arguments = make(scratch / "project", count, model)
        before = cpu_seconds()
        used = processes.measure(
            [*COMMAND, *arguments], scratch / "project", processes.scrubbed(scratch, model.url)
        )
        assert used.code == 0 and "Verified" in used.output, used.output[-2000:]
        return cpu_seconds() - before, used.peak


def row(make: Scenario, usual: int) -> str:
    """Growth compares the cost of one more item at ten times the size with that at the usual size.

    It is 1 where the cost is linear. What a run with two items uses is left out, as it would hide the growth.
    """
    counts = (2, usual, 10 * usual)
    # The sizes take turns, and each has its least figure: other work on the machine only ever adds to one.
    rounds = [[used_by(make, count) for count in counts] for _ in range(ROUNDS)]
    cells = [make.__name__.capitalize(), f"2, {usual:,} and {10 * usual:,}"]
    for measure, digits in ((0, 2), (1, 0)):
        least, middle, most = (min(each[size][measure] for each in rounds) for size in range(3))
        usually = (middle - least) / (usual - 2)
        at_ten_times = (most - least) / (10 * usual - 2)
        growth = f"{at_ten_times / usually:.1f}" if usually > 0 else "-"
        cells += [f"{least:.{digits}f}, {middle:.{digits}f} and {most:.{digits}f}", growth]
    return f"| {' | '.join(cells)} |"


if __name__ == "__main__":
    processes.isolate()
    print("| | Counts | Seconds of CPU | Growth | Peak MiB | Growth |\n|---|---|---|---|---|---|")
    for part, size in ((diagnostics, 3000), (hunks, 700), (packages, 10), (steps, 50)):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            print(row(part, size), flush=True)
