"""One task in a small project: every agent from its command line, and ours in a warm server too."""

import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from benchmarks.speed import processes, task, tokens
from benchmarks.speed.agents import AGENTS, PEERS
from benchmarks.speed.instant_model import InstantModel, Seen
from benchmarks.speed.rows import Row, amount
from benchmarks.speed.served import Served
from tests.support.files import CART, write

_TOKENS = 2200


@dataclass(frozen=True)
class Figures:
    seconds: float
    working: float  # from the first request to the last
    peak: float
    requests: int
    tokens: int


def compare(scratch: Path, model: InstantModel, runs: int, figures: dict[str, Figures]) -> Iterator[Row]:
    """Fills in `figures`. The agents take turns, so that other load falls on all alike."""
    results: dict[str, list[tuple[processes.Usage, list[Seen]]]] = {name: [] for name in AGENTS}
    warm, imports = [], []
    write(root := scratch / "warm", task.FILES)
    with Served(root) as editor:
        editor.open(task.TARGET)
        for run in range(runs + 1):  # the first sets up each home
            for name in AGENTS:
                results[name].append(_run(name, scratch / name))
            importing = [sys.executable, "-c", "import anthropic"]
            imports.append(
                processes.measure(importing, scratch, processes.scrubbed(scratch, model.url)).seconds
            )
            warm += (_warm_fix(editor, model, f"# {run} {again}\n") for again in range(3))
    for name, (_, *timed) in results.items():
        main = [[seen.arrived for seen in requests if not seen.is_side] for _, requests in timed]
        figures[name] = Figures(
            median(used.seconds for used, _ in timed),
            median(times[-1] - times[0] for times in main),
            median(used.peak for used, _ in timed),
            len(timed[-1][1]),
            tokens.count(seen.raw for seen in timed[-1][1]),
        )

    ours, sdk = figures["lsp-agent"], median(imports[1:])
    # aider checks after its only request, so that span would hold none of its work.
    fastest = min((name for name in figures if figures[name].working), key=lambda name: figures[name].working)
    span = f"{fastest}, first to last request"
    yield Row(
        "Warm fix to verified preview, small project", median(warm[3:]), span, figures[fastest].working, 0.15
    )
    yield Row("Cold `fix`, start to exit", ours.seconds, "pi", figures["pi"].seconds, 1)
    yield Row("The same", ours.seconds, f"the SDK's import ({amount(sdk, 's')}) plus 1 s", sdk + 1, 1)
    yield Row("Requests for the task", ours.requests, "the limit", 1, 1, "")
    yield Row("Input tokens for the task", ours.tokens, "the limit", _TOKENS, 1, "")
    yield Row("Peak memory with checkers", ours.peak, "pi", figures["pi"].peak, 1, "MiB")


def _run(name: str, scratch: Path) -> tuple[processes.Usage, list[Seen]]:
    agent, root = AGENTS[name], scratch / "project"
    with InstantModel(agent.is_side) as model:
        variables = processes.scrubbed(scratch, model.url)
        variables["PATH"] = f"{PEERS / 'path'}:{variables['PATH']}"
        variables |= {key: value.replace("{url}", model.url) for key, value in agent.variables.items()}
        write(
            scratch / "home",
            {path: text.replace("{url}", model.url) for path, text in agent.home_files.items()},
        )
        task.create(root, variables)
        model.script += agent.script
        used = processes.measure(agent.command, root, variables)
    assert used.code == 0 and task.is_fixed(root) and not model.script, f"{name} failed: {used.output}"
    return used, model.requests


def _warm_fix(editor: Served, model: InstantModel, typed: str) -> float:
    """The file is new to the checkers each time, so that nothing is remembered of it."""
    editor.retype(task.TARGET, CART + typed)
    model.script += AGENTS["lsp-agent"].script
    time.sleep(0.2)
    seconds, review = editor.fix(task.TARGET, task.OLD.removeprefix("        return "))
    editor.decide("reject", review)
    return seconds
