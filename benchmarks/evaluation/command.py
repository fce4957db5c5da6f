"""Measures a model's fix rate on seeded faults in real packages, with their tests as the hidden judge."""

import argparse
import asyncio
import json
import math
import signal
import sys
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from benchmarks.evaluation.report import HEADING, Result, Run
from benchmarks.evaluation.running import evaluate, users_settings
from benchmarks.evaluation.subjects import RELEASES, Subject, unpacked
from benchmarks.evaluation.switches import SWITCHES
from lsp_agent.core.errors import ToolError, UserError


def main(words: Sequence[str], subjects: Sequence[Subject] = ()) -> int:
    """With no `subjects`, the pinned releases are used."""
    arguments = _parse(words)
    without = [name for name in SWITCHES if name in arguments.without]
    run, code = Run(arguments.model, arguments.max_cost, arguments.cases, arguments.seed, without), 0
    try:
        with tempfile.TemporaryDirectory() as scratch:
            asyncio.run(_fill(run, subjects, Path(scratch).resolve(), as_json=arguments.json))
    except (KeyboardInterrupt, asyncio.CancelledError):
        run.stopped = "interrupted"
    except (UserError, ToolError) as error:
        _say(str(error))
        if not run.bill.all:
            return 2
        run.stopped, code = str(error), 2
    except Exception as error:  # what was paid for is still reported
        run.stopped = f"internal error: {error!r}"
        _report(run, as_json=arguments.json)
        raise
    _report(run, as_json=arguments.json)
    return code or int(run.stopped is not None)


async def _fill(run: Run, subjects: Sequence[Subject], scratch: Path, *, as_json: bool) -> None:
    def show(result: Result) -> None:
        lines = f"{HEADING}\n{result}" if len(run.results) == 1 else result
        print(lines, file=sys.stderr if as_json else sys.stdout, flush=True)

    task = asyncio.current_task()
    assert task
    with suppress(NotImplementedError):  # Windows has no such signal
        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, task.cancel)
    settings = await users_settings(run.model, scratch)
    subjects = subjects or [unpacked(release, scratch / "releases", _say) for release in RELEASES]
    await evaluate(run, settings, subjects, scratch, show)


def _report(run: Run, *, as_json: bool) -> None:
    print(json.dumps(run.as_json(), indent=2) if as_json else "\n".join(["", *run.summary()]))


def _say(line: str) -> None:
    print(line, file=sys.stderr, flush=True)


def _parse(words: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.evaluation", description=__doc__)
    parser.add_argument("--model", required=True, help="PROVIDER:NAME, as for lsp-agent")
    parser.add_argument("--max-cost", required=True, type=float, metavar="USD", help="for the whole run")
    parser.add_argument("--cases", type=int, default=40, metavar="N", help="how many faults (default: 40)")
    parser.add_argument("--seed", type=int, default=0, help="which faults (default: 0)")
    parser.add_argument("--json", action="store_true", help="print JSON, with each draft's diff")
    parser.add_argument(
        "--without", action="append", choices=SWITCHES, default=[], help="turn one off; can be repeated"
    )
    arguments = parser.parse_args(words)
    if not 0 < arguments.max_cost < math.inf:
        parser.error("--max-cost must be above 0, also for a free model")
    if arguments.cases < 1:
        parser.error("--cases must be at least 1")
    return arguments
