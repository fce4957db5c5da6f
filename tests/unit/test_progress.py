"""Progress on a standard error that is no terminal."""

import asyncio
import re

from lsp_agent.cli import progress
from lsp_agent.cli.terminal import Terminal
from lsp_agent.core.events import Activity


async def test_a_slow_step_is_named_again_and_again_with_its_time(monkeypatch):
    monkeypatch.setattr(progress, "_QUIET_SECONDS", 0)
    terminal, lines = Terminal(), asyncio.Queue()
    monkeypatch.setattr(terminal, "say", lambda text, style: lines.put_nowait(text))

    progress.Progress(terminal).show(Activity("session", "working", "Looking up the code"))

    for _ in range(2):
        assert re.fullmatch(r"  Looking up the code \(\d+ s\)", await lines.get())
