"""Shows a task's end with nothing but standard LSP, for editors that have no plugin."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from lsprotocol import types
from pygls.exceptions import JsonRpcException

from lsp_agent.config.home import Home
from lsp_agent.core.commands import Accept, Command, Reject
from lsp_agent.core.entries import Committed, Entry, Reviewed, Tested
from lsp_agent.core.events import Finished, ReviewChanged
from lsp_agent.core.review import Review
from lsp_agent.core.text import counted, well_formed
from lsp_agent.lsp.connection import EditorConnection, plain_message
from lsp_agent.view.pending import PendingReviews

ACCEPT, REJECT = "Accept", "Reject"
LONGEST_MESSAGE = 300


class PlainPresenter:
    def __init__(
        self, server: EditorConnection, reviews: PendingReviews, send: Callable[[Command], Awaitable[None]]
    ) -> None:
        self._server = server
        self._reviews = reviews
        self._send = send
        self._latest: dict[str, Finished] = {}  # of the sessions whose question has yet to be put
        self._folder = (Home.locate().cache / "shown").resolve()

    async def present(self, result: Finished, command: asyncio.Task[object] | None) -> None:
        """`command` is what brought this about. It goes on while tests run, and while failures are mended."""
        if result.review.files:
            await self._offer_review(result, command)
            return
        is_fine = result.state == "answered" and result.verdict != "failing"
        kind = types.MessageType.Info if is_fine else types.MessageType.Warning
        is_long = len(result.summary) > LONGEST_MESSAGE
        if not (is_long and await self.open(f"{result.session}.md", result.summary + "\n", focus=True)):
            outcome = "Not fixed. " if result.verdict == "failing" else ""
            message = f"lsp-agent: {outcome}{result.summary}"
            self._server.show(types.MessageType.Error if result.state == "failed" else kind, message)

    def mention(self, entry: Entry) -> None:
        match entry:
            case Tested(run) if run.status == "failed":
                message = f"lsp-agent: {run.headline} {', '.join(run.failures)[:LONGEST_MESSAGE]}"
                self._server.show(types.MessageType.Warning, message.strip())
            case Committed():
                self._server.show(types.MessageType.Info, f"lsp-agent: {entry}")
            case Reviewed(by_user=False, hunks=hunks):
                what = hunks[0] if len(hunks) == 1 else counted(len(hunks), "change")
                self._server.show(types.MessageType.Info, f"lsp-agent: verified. Accepted {what} for you.")

    def shows(self, file: Path) -> bool:
        return file.parent == self._folder

    async def open_diff(self, pending: Finished | ReviewChanged, *, focus: bool) -> bool:
        return await self.open(
            f"{pending.session}.diff", "".join(_conflicts(pending.review)) + pending.diff, focus=focus
        )

    async def open(self, name: str, text: str, *, focus: bool) -> bool:
        """Helix shows a document without saying that it can, so this is tried in any editor."""
        file = await asyncio.to_thread(self._write, name, text)
        params = types.ShowDocumentParams(uri=file.as_uri(), take_focus=focus)
        with suppress(JsonRpcException):
            return (await self._server.window_show_document_async(params)).success
        return False

    async def _offer_review(self, result: Finished, command: asyncio.Task[object] | None) -> None:
        """A question cannot be changed once it is put, so it waits for the tests."""
        self._latest[result.session] = result
        if result.review.tests.status == "running" and result.review.tests.command:  # imports alone are quick
            early = "To decide before they end, use the code actions."
            self._server.show(types.MessageType.Info, f"{_question(result)} {early}")
        if self._server.capability("window.show_document.support"):
            with suppress(TimeoutError, OSError):
                await asyncio.wait_for(self.open_diff(result, focus=False), 2)
        if command:
            await asyncio.wait([command])
        await self._reviews.tests_ended(result.session)
        if self._latest.get(result.session) is not result:
            return
        del self._latest[result.session]
        if pending := self._reviews.by_session.get(result.session):
            await self._ask_for_review(
                replace(result, review=replace(result.review, tests=pending.review.tests))
            )

    async def _ask_for_review(self, result: Finished) -> None:
        message = plain_message(_question(result))
        is_good = result.verdict == "verified" and result.review.tests.allows_applying
        kind = types.MessageType.Info if is_good else types.MessageType.Warning
        choices = [types.MessageActionItem(title=title) for title in (ACCEPT, REJECT)]
        try:
            params = types.ShowMessageRequestParams(type=kind, message=message, actions=choices)
            choice = await self._server.window_show_message_request_async(params)
        except JsonRpcException:
            self._server.show(kind, f"{message} Accept or reject it from the code actions.")
            return
        # By now a follow-up may have added hunks that this question did not show.
        shown = tuple(hunk.id for hunk in result.review.hunks)
        if choice and choice.title == ACCEPT:
            await self._send(Accept(result.session, shown, result.verdict or "verified"))
        elif choice:
            await self._send(Reject(result.session, shown))

    def _write(self, name: str, text: str) -> Path:
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        (self._folder / name).write_text(well_formed(text), encoding="utf-8", newline="")
        return self._folder / name


def _conflicts(review: Review) -> Iterator[str]:
    """As comments, which leave the diff one that can be applied."""
    for file in review.files:
        for left_out in (hunk for hunk in file.hunks if hunk.conflict):
            yield f"# Left out, because the same lines have changed: {file.describe(left_out)}\n"
            for sign, lines in (("-", left_out.hunk.old), ("+", left_out.hunk.new)):
                yield from (f"#{sign}{line.rstrip()}\n" for line in lines)


def _question(result: Finished) -> str:
    review, report = result.review, result.report
    verdict = f"{report.verdict}{report.reason and f' ({report.reason})'}" if report else "not checked yet"
    where = review.files[0].path if len(review.files) == 1 else counted(len(review.files), "file")
    conflicts = sum(hunk.conflict for hunk in review.hunks)
    facts = [f"{counted(len(review.hunks), 'hunk')} in {where}"]
    if conflicts:
        facts.append(f"{conflicts} in conflict with your typing")
    if result.unfixed:
        facts.append(f"{counted(len(result.unfixed), 'diagnostic')} left")
    if result.bill.all:
        facts.append(result.bill.cost_in_words)
    summary = " ".join(result.summary.split())[:LONGEST_MESSAGE]
    tests = f" {' '.join([review.tests.headline, *review.tests.evidence])}" if review.tests.command else ""
    return f"lsp-agent: {verdict}.{tests} {summary} ({', '.join(facts)})"
