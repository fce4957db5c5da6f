"""The person at the terminal: their lines answer the open question, or else go to the running task."""

import asyncio
import sys
import threading
from collections.abc import Callable
from contextlib import suppress

from lsp_agent.cli.terminal import Terminal
from lsp_agent.core.commands import Answer
from lsp_agent.core.events import Asked, Event, Settled
from lsp_agent.system import console


def someone_is_there() -> bool:
    return bool(sys.stdin and sys.stdin.isatty() and sys.stderr.isatty()) and console.is_in_the_foreground()


class Keyboard:
    def __init__(self, terminal: Terminal, send: Callable[[Answer | str], None]) -> None:
        self._terminal = terminal
        self._send = send
        self._waiting: list[Asked] = []
        self._is_closed = False

    def listen(self) -> None:
        loop = asyncio.get_running_loop()

        def read() -> None:
            with suppress(OSError, RuntimeError):
                for line in console.typed_lines():
                    loop.call_soon_threadsafe(self._typed, line)
                loop.call_soon_threadsafe(self._hang_up)

        threading.Thread(target=read, daemon=True).start()

    def on_event(self, event: Event) -> None:
        shown = self._waiting[:1]
        match event:
            case Asked() if self._is_closed:
                self._send(Answer(event.id, None))
            case Asked():
                self._waiting.append(event)
            case Settled(name):
                self._waiting = [asked for asked in self._waiting if asked.id != name]
        self._terminal.hold_status(bool(self._waiting))
        if self._waiting and self._waiting[:1] != shown:
            self._show(self._waiting[0])

    def _show(self, asked: Asked) -> None:
        question = asked.question
        self._terminal.say(question.text, "bold")
        for line in question.detail.split("\n") if question.detail else ():
            self._terminal.say(f"  | {line}", "cyan")
        for number, option in enumerate(question.options, 1):
            self._terminal.say(f"  {number}. {option}")
        ways = ["a number"] if question.options else []
        if question.kind == "question":
            ways.append("your own answer")
        self._terminal.say(f"Type {' or '.join(ways)}, then Enter.", "dim")

    def _typed(self, line: str) -> None:
        if not line:
            return
        if not self._waiting:
            self._send(line)
            return
        asked = self._waiting[0]
        numbered = {str(number): option for number, option in enumerate(asked.question.options, 1)}
        self._send(Answer(asked.id, numbered.get(line, line)))

    def _hang_up(self) -> None:
        self._is_closed = True
        for asked in self._waiting:
            self._send(Answer(asked.id, None))
