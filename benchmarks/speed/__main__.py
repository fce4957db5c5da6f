"""The table in docs/performance.md: python -m benchmarks.speed [PART]... [--runs N] [--chart FILE]"""

import argparse
from pathlib import Path

from benchmarks.speed import large_project, processes, responsiveness, small_task
from benchmarks.speed.chart import chart
from benchmarks.speed.rows import HEADER, amount
from benchmarks.speed.served import unpack_django, workbench

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("parts", nargs="*", help="any of task, fixes, start, actions, steps and maps")
parser.add_argument("--runs", type=int, default=5)
parser.add_argument("--chart", type=Path)
arguments = parser.parse_args()
processes.isolate()

figures: dict[str, small_task.Figures] = {}
with workbench() as (scratch, model):
    django, runs = unpack_django(scratch), arguments.runs
    parts = {
        "task": small_task.compare(scratch, model, runs, figures),
        "fixes": large_project.fixes(scratch, django, model, runs),
        "start": responsiveness.start(scratch, runs),
        "actions": responsiveness.code_actions(scratch, django, model),
        "steps": responsiveness.steps(scratch, model),
        "maps": large_project.maps(scratch, django, model, runs),
    }
    if unknown := {*arguments.parts} - {*parts}:
        parser.error(f"there is no part {unknown.pop()}")
    print(HEADER)
    for name in arguments.parts or parts:
        for row in parts[name]:
            print(row, flush=True)

if figures:
    print("\n| Agent | Requests | Input tokens | Start to exit | Peak memory |\n|---|---|---|---|---|")
    for name, each in figures.items():
        cells = (
            name,
            each.requests,
            amount(each.tokens, ""),
            amount(each.seconds, "s"),
            amount(each.peak, "MiB"),
        )
        print(f"| {' | '.join(map(str, cells))} |")
    if arguments.chart:
        arguments.chart.write_text(chart(figures))
