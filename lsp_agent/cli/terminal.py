"""The two output streams. Text from files and models is shown as text: no markup, no control codes."""

import json
import sys
from collections.abc import Callable, Container, Sequence

from rich.console import Console
from rich.status import Status
from rich.text import Text

from lsp_agent.core.text import printable, well_formed

_DIFF_STYLES = (
    ("diff ", "bold"),
    ("--- ", "bold"),
    ("+++ ", "bold"),
    ("@@", "cyan"),
    ("+", "green"),
    ("-", "red"),
)


class Terminal:
    def __init__(self) -> None:
        self.out = Console(markup=False, emoji=False, highlight=False, soft_wrap=True)
        self.err = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)
        self._status: Status | None = None
        self._is_held = False
        self.hide: Callable[[str], str] = str  # masks the secrets in what is said and printed

    def say(self, text: str, style: str = "") -> None:
        self.err.print(Text(printable(self.hide(text)), style))

    def on_output(self) -> "Terminal":
        """One that says everything on standard output, for a command whose result is a report."""
        terminal = Terminal()
        terminal.err, terminal.hide = self.out, self.hide
        return terminal

    def complain(self, message: str) -> None:
        self.say(f"lsp-agent: {' '.join(message.split())}", "red")

    def show_status(self, text: str) -> None:
        """One line that rewrites itself. Only a terminal has it."""
        if self.err.is_terminal and not self._is_held:
            line = Text(printable(" ".join(text.split())), "dim", no_wrap=True, overflow="ellipsis")
            self._status = self._status or self.err.status(line)
            self._status.update(line)
            self._status.start()

    def hold_status(self, is_held: bool) -> None:
        """It would write over what the user types."""
        self._is_held = is_held
        if is_held:
            self.clear_status()

    def clear_status(self) -> None:
        if self._status:
            self._status.stop()

    def print_text(self, text: str) -> None:
        self._write(f"{printable(text) if sys.stdout.isatty() else well_formed(text)}\n")

    def print_json(self, value: object) -> None:
        self._write(json.dumps(value, indent=2) + "\n")

    def print_diff(self, diff: str) -> None:
        """Into a pipe go the files' exact bytes, which `git apply` needs."""
        if not sys.stdout.isatty():
            self._write(diff)
            return
        for line in printable(diff).splitlines():
            self.out.print(
                Text(line, next((style for start, style in _DIFF_STYLES if line.startswith(start)), ""))
            )

    def _write(self, text: str) -> None:
        sys.stdout.buffer.write(self.hide(text).encode("utf-8", "surrogateescape"))
        sys.stdout.buffer.flush()


def table(rows: Sequence[Sequence[str]], right: Container[int] = ()) -> str:
    """Plain columns that can be searched and piped. Those numbered in `right` are right-aligned."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]

    def padded(column: int, cell: str) -> str:
        return cell.rjust(widths[column]) if column in right else cell.ljust(widths[column])

    return "\n".join("  ".join(padded(n, cell) for n, cell in enumerate(row)).rstrip() for row in rows)
