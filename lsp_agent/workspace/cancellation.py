"""Runs file work in a thread, and waits for it even when cancelled, so that a lock is not released early."""

import asyncio
from collections.abc import Callable
from typing import TypeVar

Result = TypeVar("Result")


async def run_to_completion(work: Callable[[], Result]) -> Result:
    """A thread cannot be cancelled, so a cancel waits for it."""
    running = asyncio.ensure_future(asyncio.to_thread(work))
    try:
        return await asyncio.shield(running)
    finally:
        await asyncio.wait([running])
