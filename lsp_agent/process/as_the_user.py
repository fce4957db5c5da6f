"""A shell command on the real files, unsandboxed, with the user's own credentials."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from lsp_agent.process.children import run
from lsp_agent.process.programs import shell_line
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
    line = await asyncio.to_thread(shell_line, command)
    variables = await asyncio.to_thread(for_commands, root, {**users_credentials(), **(more_variables or {})})
    return await run(line, root, variables, sinks, timeout, stdin)
