"""Runs one command, and turns what went wrong into a line and an exit code."""

import argparse
import asyncio
import os
import sys
from pathlib import Path
from pkgutil import resolve_name

from lsp_agent.cli.terminal import Terminal
from lsp_agent.core.errors import UserError
from lsp_agent.project.root import find_root

# By name, so that a command imports only what it needs.
_COMMANDS = {
    "fix": "tasks:fix",
    "run": "tasks:run",
    "check": "check:check",
    "hook": "hook_setup:install",
    "init": "tasks:init",
    "undo": "tasks:undo",
    "map": "symbol_map:symbol_map",
    "skills": "listings:skills",
    "sessions": "listings:sessions",
    "show": "listings:show",
    "plugin": "plugins:plugin",
    "trust": "setup:trust",
    "doctor": "doctor:doctor",
}


def run_command(arguments: argparse.Namespace) -> int:
    if arguments.command == "hook" and not arguments.install:  # which must never fail
        from lsp_agent.cli.hook import serve_hook

        return serve_hook(tests=not arguments.no_tests)
    terminal = Terminal()
    try:
        command = resolve_name(f"lsp_agent.cli.{_COMMANDS[arguments.command]}")
        code: int = asyncio.run(command(arguments, find_root(Path.cwd()), terminal))
    except UserError as error:
        terminal.complain(str(error))
        return 2
    except KeyboardInterrupt:
        return 1
    except BrokenPipeError:  # as under `| head`; Python would otherwise complain again on exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    return code
