"""A shell command on the real files, unsandboxed, with the user's own credentials."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from lsp_agent.process.children import run
from lsp_agent.process.programs import shell_for
from lsp_agent.process.variables import for_commands, users_credentials


async def run_as_the_user(
    command: str,
    root: Path,
    sinks: Sequence[Callable[[bytes], None]],
    timeout: float,
    stdin: bytes = b"",
    more_variables: Mapping[str, str] | None = None,
) -> int | None:
    """The exit code, or None if it ran out of time."""
    shell = await asyncio.to_thread(shell_for, root)
    line, its_variables = shell.invocation(command)
    variables = await asyncio.to_thread(for_commands, root, {**users_credentials(), **(more_variables or {})})
    return await run(line, root, variables | its_variables, sinks, timeout, stdin)
