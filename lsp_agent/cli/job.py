"""One task at a terminal, from its command to its exit code."""

import argparse
import asyncio
import signal
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from lsp_agent.app.app import App
from lsp_agent.cli import result as reporting
from lsp_agent.cli.arguments import SETTING_FLAGS
from lsp_agent.cli.keyboard import Keyboard, someone_is_there
from lsp_agent.cli.progress import Progress
from lsp_agent.cli.terminal import Terminal
from lsp_agent.core.commands import COMMIT, Accept, Answer, Cancel, Command, Fix, Run
from lsp_agent.core.entries import Record, Reviewed, TurnEnded
from lsp_agent.core.errors import UserError
from lsp_agent.core.events import Event, Finished, Logged, ReviewChanged, Started
from lsp_agent.core.test_results import TestRun
from lsp_agent.git.commits import require_ready


def current_folder() -> list[Path]:
    return [Path.cwd()]


class Job:
    def __init__(self, arguments: argparse.Namespace, terminal: Terminal) -> None:
        self._arguments = arguments
        self._terminal = terminal
        self._progress = Progress(terminal)
        self._started: Started | None = None
        self._result: Finished | None = None
        self._was_written = False
        self._wants_commit: bool = getattr(arguments, "commit", False)
        self._wants_write: bool = arguments.apply or self._wants_commit
        flags = {
            name: value for name in SETTING_FLAGS if (value := getattr(arguments, name, None)) is not None
        }
        self._keyboard = Keyboard(terminal, self._typed) if someone_is_there() else None
        self._sending: set[asyncio.Task[None]] = set()
        self._was_interrupted = False
        self._app = App(
            self._on_event,
            None,
            "terminal",
            flags,
            can_ask=bool(self._keyboard),
            starts=current_folder,
        )

    async def carry_out(self, command: Command) -> int:
        is_fix = self._arguments.command == "fix"
        try:
            if self._wants_commit and isinstance(command, Fix | Run):  # before anything is paid for
                await asyncio.to_thread(require_ready, command.root)
            if self._keyboard:
                self._keyboard.listen()
            await self._until_finished(command)
            self._started = None
            if self._result is None:  # a command such as /undo, which has said what it did
                return 0
            if self._result.review.tests.status == "running":  # Ctrl-C stopped them
                review = replace(self._result.review, tests=TestRun("not_run", "they were stopped"))
                self._result = replace(self._result, state="cancelled", review=review)
            written = await self._apply() if self._wants_write else True
            self._print(self._result, is_fix=is_fix)
            if self._wants_commit and self._was_written:
                written = await self._commit(self._result)
            await self._app.offer_syncs()
            return reporting.exit_code(self._result, is_fix=is_fix) or int(not written)
        finally:
            self._terminal.clear_status()
            await self._app.close()

    async def _until_finished(self, command: Command) -> None:
        """Ctrl-C stops the work, and what there is of the draft is still reported."""
        working = asyncio.create_task(self._with_follow_ups(command))
        waiting = asyncio.current_task()
        assert waiting
        with suppress(NotImplementedError):  # Windows has no such signal
            asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, waiting.cancel)
        try:
            await asyncio.shield(working)
        except asyncio.CancelledError:
            if self._started is None:
                raise KeyboardInterrupt from None
            waiting.uncancel()
            self._was_interrupted = True
            await self._app.handle(Cancel(self._started.session))
            await working

    async def _with_follow_ups(self, command: Command) -> None:
        """A line that is typed while the tests run begins a turn, which outlasts the command."""
        await self._app.handle(command)
        while self._sending:
            await self._sending.pop()

    async def _apply(self) -> bool:
        """Whether all that there was to write has been written."""
        result = self._result
        assert result
        if not result.diff or self._was_written:
            return True
        if self._was_interrupted:
            return False
        try:
            await self._app.handle(Accept(result.session, verdict=result.verdict, is_unreviewed=True))
        except UserError as error:
            self._terminal.complain(str(error))
        except asyncio.CancelledError:  # the write is whole or rolled back by now, and the report says which
            task = asyncio.current_task()
            assert task
            task.uncancel()
        return self._was_written

    async def _commit(self, result: Finished) -> bool:
        try:
            await self._app.handle(Run(result.root, COMMIT, session=result.session))
        except UserError as error:
            self._terminal.say(f"It is not committed. {error}", "red")
            self._terminal.say(f"To try again: lsp-agent run --resume {result.session} {COMMIT}", "dim")
            return False
        return True

    def _print(self, result: Finished, *, is_fix: bool) -> None:
        is_answer = not is_fix and not result.diff and result.state == "answered"
        if self._arguments.json:
            self._terminal.print_json(reporting.as_json(result))
        elif is_answer:
            self._terminal.print_text(result.summary)
        else:
            self._terminal.print_diff(result.diff)
        if result.misconfigured and not result.diff:
            self._terminal.complain(result.summary)
        else:
            reporting.print_report(result, self._terminal, with_summary=not is_answer)
            if result.diff:
                advice = "" if self._wants_write else f" {reporting.next_step(result)}"
                self._terminal.say(
                    "Written." if self._was_written else f"Nothing was written.{advice}", "dim"
                )
                if not self._was_written and reporting.leaves_folder(result, Path.cwd()):
                    self._terminal.say(
                        f"The diff reaches outside this folder. `git apply` it in {result.root}."
                    )

    def _typed(self, typed: Answer | str) -> None:
        async def send(command: Command) -> None:
            try:
                await self._app.handle(command)
            except UserError as error:
                self._terminal.say(str(error), "yellow")

        if isinstance(typed, Answer):
            self._sending.add(asyncio.create_task(send(typed)))
        elif self._started:
            self._sending.add(
                asyncio.create_task(send(Run(self._started.root, typed, session=self._started.session)))
            )

    def _on_event(self, event: Event) -> None:
        if self._keyboard:
            self._keyboard.on_event(event)
        self._progress.show(event)
        match event:
            case Started():
                self._started, self._was_written = event, False
            case ReviewChanged(review=review) if self._result and not self._was_written:
                self._result = replace(self._result, review=review, diff=event.diff)
            case Finished():
                self._result = event
            case Logged(record=Record(entry=Reviewed())):
                self._was_written = True
            case Logged(record=record) if isinstance(record.entry, TurnEnded) and self._result:
                self._result = replace(self._result, state=record.entry.state)
