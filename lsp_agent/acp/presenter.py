"""Turns a session's conversation into updates. It sends no diff: only the review shows the draft."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal

from acp import schema

from lsp_agent.acp.channel import Update, new_id
from lsp_agent.acp.content import bullets, escaped, location, one_line, text_block, verbatim
from lsp_agent.core import entries
from lsp_agent.core.events import Event, Finished, Logged, Replayed, ReviewChanged, Streamed
from lsp_agent.core.messages import Reply, ToolCall
from lsp_agent.core.tasks import TodoItem
from lsp_agent.view import calls, items
from lsp_agent.view.conversation import Conversation
from lsp_agent.view.types import Item

# `edit` is kept for the review, as clients take such a call for a change to the user's files.
_KINDS: dict[str, schema.ToolKind] = {
    **dict.fromkeys(("read", "skill", "hover"), "read"),
    **dict.fromkeys(("search", "definition", "references", "tool_search"), "search"),
    **dict.fromkeys(("web_fetch", "web_search"), "fetch"),
    **dict.fromkeys(("todo", "delegate"), "think"),
    "shell": "execute",
}
_PROGRESS: dict[str, Literal["pending", "in_progress", "completed"]] = {
    "pending": "pending",
    "doing": "in_progress",
    "done": "completed",
}
_CHANNELS = {"answer": "text", "notes": "text", "reasoning": "reasoning"}


class Presenter:
    """The panel can redraw its items. Here a message is final, and only a tool call can be updated."""

    def __init__(self, session: str, root: Path) -> None:
        self._remarks: dict[str, str] = {}
        self.conversation = Conversation(session, root, remarks=self._remarks)
        self._records = 0
        self._shown: list[Item] = []
        self._running: dict[int, str] = {}  # the id of each running call, by its item's index
        self._tests: str | None = None  # the id of the call for the tests that are running
        self._streamed: dict[str, str] = {}  # of the reply under way, by channel
        self._was_interrupted = False  # a notice has come since the last streamed text
        self._message: tuple[str, str] | None = None  # the channel and id of the last update, if a message
        self._todo: tuple[TodoItem, ...] = ()
        self._title = self.conversation.title

    def replay(self, records: Sequence[entries.Record]) -> Iterator[Update]:
        for record in records:
            yield from self._add(record, is_live=False)
        yield from self.end_calls()
        yield from self._outline()
        yield from self._usage()

    def follow(self, event: Event) -> Iterator[Update]:
        match event:
            case Replayed(session, root, records) if len(records) != self._records:
                # Another program has gone on with the session, or its empty log was dropped.
                self.conversation = Conversation(session, root, records, remarks=self._remarks)
                self._records = len(records)
                self._take_as_shown()
            case Streamed(_, delta) if delta.channel != "call" and delta.text:
                is_more = delta.channel in self._streamed and not self._was_interrupted
                self._was_interrupted = False
                self._streamed[delta.channel] = self._streamed.get(delta.channel, "") + delta.text
                yield self._chunk(delta.channel, delta.text, continues=is_more)
            case Logged(_, record):
                yield from self._add(record, is_live=True)
                yield from self._outline()
                if isinstance(
                    record.entry, entries.Requested | entries.Delegated | entries.Compacted | entries.Rewound
                ):
                    yield from self._usage()
            case Finished(review=review) | ReviewChanged(review=review) if review.tests.status == "running":
                yield self._test_run(items.tested(review.tests))

    def say(self, markdown: str) -> Update:
        self._was_interrupted = True
        return self._chunk("text", markdown)

    def end_calls(self) -> Iterator[Update]:
        """A client would show a call that was cut short as running for ever."""
        for name in self._running.values():
            yield schema.ToolCallProgress(tool_call_id=name, status="failed")
        if self._tests:
            yield schema.ToolCallProgress(tool_call_id=self._tests, status="failed", title="Tests stopped.")
        self._running = {}
        self._tests = None
        self._streamed = {}

    def _add(self, record: entries.Record, *, is_live: bool) -> Iterator[Update]:
        entry, conversation = record.entry, self.conversation
        open_calls, draft = [*conversation.transcript.open_calls], conversation.transcript.draft
        conversation.add(record)
        self._records += 1
        if isinstance(entry, entries.Rewound):
            self._take_as_shown()
            return
        reply = entry.attempt.result if isinstance(entry, entries.Requested) else None
        made = iter(reply.calls if isinstance(reply, Reply) else ())
        start = conversation.take_unchanged()
        for index, item in enumerate(conversation.items[start:], start):
            if self._shown[index : index + 1] == [item] or (item.kind == "user" and is_live):
                continue
            if item.kind == "tool" or item.kind == "sub_agent":
                if isinstance(entry, entries.ToolRan) and entry.changes:
                    call = open_calls[0]
                    plain = calls.called(calls.calling(call), call, replace(entry, changes=()), draft)
                    text = plain.text if call.name in ("shell", "delegate") else ""
                    item = replace(item, title=f"{item.title} (in the draft)", text=text)
                name = self._running.pop(index, None)
                update = self._call(item, name, None if name else next(made, None))
                if item.running:
                    self._running[index] = update.tool_call_id
                yield update
            else:
                yield from self._item(item)
        self._shown[start:] = conversation.items[start:]
        if reply:
            self._streamed = {}

    def _take_as_shown(self) -> None:
        self.conversation.take_unchanged()
        self._shown = [*self.conversation.items]

    def _item(self, item: Item) -> Iterator[Update]:
        if channel := _CHANNELS.get(item.kind):
            streamed = self._streamed.get(channel, "").strip()
            if not streamed:
                yield self._chunk(channel, item.text)
            elif (text := item.text.strip()).startswith(streamed) and text != streamed:
                yield self._chunk(channel, text.removeprefix(streamed), continues=True)
        elif item.kind == "user":
            yield self._chunk("user", _paragraphs(item.text, bullets(item.lines)))
        elif item.kind == "check":
            yield self._call(item, None)
        elif item.kind == "tests":
            yield self._test_run(item)
        else:
            text = item.text if item.kind == "report" else escaped(item.text)
            yield self.say(_paragraphs(escaped(item.title), text, bullets(item.lines)))

    def _chunk(self, channel: str, markdown: str, *, continues: bool = False) -> Update:
        if self._message and self._message[0] == channel:
            name = self._message[1] if continues else new_id()
            if not continues:  # for a client that joins chunks whatever their ids
                markdown = f"\n\n{markdown}"
        else:
            name = new_id()
        self._message = channel, name
        if channel == "user":
            return schema.UserMessageChunk(content=text_block(markdown), message_id=name)
        if channel == "reasoning":
            return schema.AgentThoughtChunk(content=text_block(markdown), message_id=name)
        return schema.AgentMessageChunk(content=text_block(markdown), message_id=name)

    def _test_run(self, item: Item) -> Update:
        update = self._call(item, self._tests)
        self._tests = update.tool_call_id if item.running else None
        return update

    def _call(
        self, item: Item, name: str | None, call: ToolCall | None = None
    ) -> schema.ToolCallStart | schema.ToolCallProgress:
        """Updates the call with the id `name`, or starts one."""
        has_failed = item.tone == "error" or (item.tone == "warning" and item.kind not in ("check", "tests"))
        status: schema.ToolCallStatus = (
            "in_progress" if item.running else "failed" if has_failed else "completed"
        )
        title = one_line(item.title)
        details = _paragraphs("\n".join(item.lines), item.text, item.figures)
        if name:
            return schema.ToolCallProgress(
                tool_call_id=name, title=title, status=status, content=[verbatim(details)] if details else []
            )
        self._message = None
        path = call.given.get("path") if call and call.name == "read" else None
        return schema.ToolCallStart(
            tool_call_id=new_id(),
            title=title,
            kind=_KINDS.get(call.name, "other") if call else "other",
            status=status,
            content=[verbatim(details)] if details else [],
            locations=[location(self.conversation.root, path)] if _is_in_project(path) and path else None,
        )

    def _outline(self) -> Iterator[Update]:
        """The to-do list and the title, if they have changed."""
        if (todo := tuple(self.conversation.transcript.state.todo)) != self._todo:
            self._todo = todo
            yield schema.AgentPlanUpdate(
                entries=[
                    schema.PlanEntry(
                        content=one_line(each.text), priority="medium", status=_PROGRESS[each.status]
                    )
                    for each in todo
                ]
            )
        if self.conversation.title != self._title:
            self._title = self.conversation.title
            yield schema.SessionInfoUpdate(title=one_line(self._title))

    def _usage(self) -> Iterator[Update]:
        ledger, transcript = self.conversation.ledger, self.conversation.transcript
        if (bill := ledger.bill).all and transcript.state.current_task:
            cost = None if bill.cost is None else schema.Cost(amount=bill.cost, currency="USD")
            yield schema.UsageUpdate(used=ledger.next_request_tokens, size=transcript.room, cost=cost)


def _is_in_project(path: object) -> bool:
    """A client that follows the agent opens each location, and the model has not been checked yet."""
    return isinstance(path, str) and ":" not in path and not Path(path).root and ".." not in Path(path).parts


def _paragraphs(*texts: str) -> str:
    return "\n\n".join(filter(None, texts))
