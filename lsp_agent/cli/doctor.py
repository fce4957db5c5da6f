"""`doctor`: the project's packages as a table, then each thing that was tried."""

import argparse
import asyncio
from collections.abc import Sequence
from pathlib import Path

from lsp_agent import __version__
from lsp_agent.app.checker_progress import report_running_checkers
from lsp_agent.app.doctor import Doctor
from lsp_agent.cli.progress import Progress
from lsp_agent.cli.terminal import Terminal, table
from lsp_agent.core.checks import CheckupLine
from lsp_agent.core.messages import Json
from lsp_agent.project import Package, Workspace


async def doctor(arguments: argparse.Namespace, root: Path, terminal: Terminal) -> int:
    examination = await Doctor.of(root)
    examination.on_status = terminal.show_status
    ticker = asyncio.create_task(
        report_running_checkers(examination.checks, Progress(terminal).show_checkers)
    )
    findings: list[CheckupLine] = []
    try:
        workspace, packages = await examination.packages()
        if not arguments.json:
            terminal.print_text(f"lsp-agent {__version__}\n\n{_package_table(workspace, packages)}\n")
        async for finding in examination.findings(
            runs_tests=not arguments.no_tests, tries_model=arguments.try_model
        ):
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
        terminal.print_json(_as_json(workspace, packages, findings))
    return int(any(finding.is_problem for finding in findings))


def _package_table(workspace: Workspace, packages: Sequence[Package]) -> str:
    if not packages:
        return "No package with code was found."
    summaries = [workspace.summary(package) for package in packages]
    rows = [list(summaries[0]), *([cell or "-" for cell in summary.values()] for summary in summaries)]
    return table(rows)


def _as_json(workspace: Workspace, packages: Sequence[Package], findings: Sequence[CheckupLine]) -> Json:
    return {
        "version": __version__,
        "root": str(workspace.root),
        "packages": [
            {
                "path": package.path,
                "language": package.language,
                "environment": package.environment and str(package.environment),
                "checkers": list(dict.fromkeys(check.checker for check in package.checks)),
                "commands": [
                    {"command": str(check), "folder": check.folder, "source": check.source or None}
                    for check in package.main_checks
                ],
                "formatters": package.formatters,
                "tests": package.tests,
                "depends_on": [each.path for each in workspace.dependencies[package]],
            }
            for package in packages
        ],
        "findings": [
            {"topic": each.topic, "text": each.text, "problem": each.is_problem} for each in findings
        ],
    }
