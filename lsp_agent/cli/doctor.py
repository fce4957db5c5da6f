"""`doctor`: the project's packages as a table, then each thing that was tried."""

import argparse
import asyncio
from collections.abc import Mapping, Sequence
from pathlib import Path

from lsp_agent import __version__
from lsp_agent.app.doctor import Doctor
from lsp_agent.app.ticking import report_running_checkers
from lsp_agent.cli.progress import Progress
from lsp_agent.cli.terminal import Terminal
from lsp_agent.core.checks import CheckupLine
from lsp_agent.core.messages import Json
from lsp_agent.project import Check, Package

_COLUMNS = ("package", "language", "environment", "checkers", "formatters", "tests", "uses")


async def doctor(arguments: argparse.Namespace, root: Path, terminal: Terminal) -> int:
    examination = await Doctor.of(root)
    ticker = asyncio.create_task(
        report_running_checkers(examination.checks, Progress(terminal).show_checkers)
    )
    findings: list[CheckupLine] = []
    try:
        packages = await examination.packages()
        if not arguments.json:
            terminal.print_text(f"lsp-agent {__version__}\n\n{_table(root, packages)}\n")
        async for finding in examination.findings():
            findings.append(finding)
            if not arguments.json:
                terminal.clear_status()
                terminal.print_text(
                    f"{'!' if finding.is_problem else ' '} {finding.topic:<12} {finding.text}"
                )
    finally:
        ticker.cancel()
        terminal.clear_status()
        await examination.checks.close()
    if arguments.json:
        terminal.print_json(_as_json(root, packages, findings))
    return int(any(finding.is_problem for finding in findings))


def _table(root: Path, packages: Mapping[Package, Sequence[Package]]) -> str:
    if not packages:
        return "No package with code was found."
    rows: list[Sequence[str]] = [_COLUMNS]
    for package, used in packages.items():
        environment = package.environment
        if environment and environment.is_relative_to(root):
            environment = environment.relative_to(root)
        cells = (
            package.path,
            package.language,
            environment.as_posix() if environment else "",
            ", ".join(dict.fromkeys(map(str, _checks(package)))),
            ", ".join(package.formatters),
            package.tests or "",
            ", ".join(each.path for each in used),
        )
        rows.append(tuple(cell or "-" for cell in cells))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def _checks(package: Package) -> list[Check]:
    """A default of ours is not shown beside the project's own run of the same checker."""
    own = {check.checker for check in package.checks if check.source}
    return [check for check in package.checks if check.source or check.checker not in own]


def _as_json(
    root: Path, packages: Mapping[Package, Sequence[Package]], findings: Sequence[CheckupLine]
) -> Json:
    return {
        "version": __version__,
        "root": str(root),
        "packages": [
            {
                "path": package.path,
                "language": package.language,
                "environment": package.environment and str(package.environment),
                "checkers": list(dict.fromkeys(check.checker for check in package.checks)),
                "commands": [
                    {"command": str(check), "folder": check.folder, "source": check.source or None}
                    for check in _checks(package)
                ],
                "formatters": package.formatters,
                "tests": package.tests,
                "depends_on": [each.path for each in used],
            }
            for package, used in packages.items()
        ],
        "findings": [
            {"topic": each.topic, "text": each.text, "problem": each.is_problem} for each in findings
        ],
    }
