"""Drives the app with commands and a scripted model, and then checks what must hold of every session."""

import asyncio
import json
import time
from itertools import pairwise

from lsp_agent.app.app import App
from lsp_agent.config.endpoints import find_endpoint
from lsp_agent.config.home import Home
from lsp_agent.config.settings import Settings
from lsp_agent.core.commands import Accept, Answer, Fix, Reject, Run, Scope
from lsp_agent.core.entries import Compacted, Configured, Requested, Restarted, Rewound, ToolRan
from lsp_agent.core.events import Asked, Finished, Logged, Notice, ReviewChanged
from lsp_agent.core.messages import Reply, ToolResult
from lsp_agent.ledger import Ledger
from lsp_agent.providers import anthropic_messages, openai_chat, openai_responses
from lsp_agent.providers.body import BodyEncoder
from lsp_agent.store import Store
from lsp_agent.transcript import Transcript
from tests.support.files import BROKEN, MENDED
from tests.support.model_server import call

ENCODERS = {"anthropic": anthropic_messages, "openai": openai_responses, "openai-chat": openai_chat}


def edit(path, old, new, done=None):
    return call("edit", edits=[{"path": path, "old": old, "new": new}], **({"done": done} if done else {}))


def use(name, /, **arguments):
    return call("use_tool", name=name, arguments=arguments)


def mend_cart(done="item_count returns an int."):
    return edit("shop/cart.py", BROKEN, MENDED, done)


class Scenario:
    """It stands in for an editor: it holds buffers, and applies accepted edits to them or to disk."""

    def __init__(self, root, model, api):
        self.root = root
        self.model = model
        self.events = []
        self.settings = {"model": model.model(api)}
        self.buffers = {}
        self.answers = []  # to the questions to come; then nobody answers. None leaves them open.
        self.starts = []  # the folders that the user works from
        self.time_shift = 0
        self._news = asyncio.Event()
        self._start()

    async def fix(self, *places, diagnostics=()):
        scopes = [place if isinstance(place, Scope) else Scope(place) for place in places or ["."]]
        return await self.finish(Fix(self.root, tuple(scopes), tuple(diagnostics)))

    async def run(self, objective, **options):
        return await self.finish(Run(self.root, objective, **options))

    async def finish(self, command):
        await self.app.handle(command)
        return self.latest(Finished)

    async def accept(self, result, *hunks):
        await self.app.handle(
            Accept(result.session, tuple(hunk.id for hunk in hunks) or None, result.verdict)
        )

    async def reject(self, result, *hunks, note=""):
        await self.app.handle(Reject(result.session, tuple(hunk.id for hunk in hunks) or None, note))

    async def answer(self, asked, text):
        await self.app.handle(Answer(asked.id, text))

    async def index(self):
        """Waits for the whole symbol index, which a task never does."""
        indexer = self.app._known_project(self.root).indexer
        await indexer.start()
        return indexer.index

    async def restart(self):
        await self.app.close()
        self._start()

    def type(self, path, text):
        self.buffers[path] = text
        self.app.set_buffer(self.root / path, text)

    def text(self, path):
        return self.buffers[path] if path in self.buffers else (self.root / path).read_bytes().decode()

    def latest(self, kind):
        return next(event for event in reversed(self.events) if isinstance(event, kind))

    def entries(self, kind):
        return [
            e.record.entry for e in self.events if isinstance(e, Logged) and isinstance(e.record.entry, kind)
        ]

    @property
    def questions(self):
        return [event.question for event in self.events if isinstance(event, Asked)]

    @property
    def results(self):
        return [ran.result.text for ran in self.entries(ToolRan)]

    @property
    def notices(self):
        return [event.message for event in self.events if isinstance(event, Notice)]

    async def until(self, condition):
        """The first event from now on that meets the condition."""
        start = len(self.events)
        async with asyncio.timeout(60):
            while not (found := next(filter(condition, self.events[start:]), None)):
                self._news.clear()
                await self._news.wait()
        return found

    async def judged_again(self):
        return (
            await self.until(lambda event: isinstance(event, ReviewChanged) and event.review.report)
        ).review

    async def share_of(self, root, edits):
        """It plays an editor that edits its open buffers."""
        return [edit for edit in edits if edit.path in self.buffers]

    async def apply(self, root, edits):
        for change in edits:
            assert self.buffers[change.path] == change.before
            self.type(change.path, change.after)

    def check_invariants(self):
        assert not self.model.violations
        assert not self.model.unused
        store = Store(Home.locate(), self.root)
        sent = {json.dumps(request.body, sort_keys=True): request for request in self.model.requests}
        for session in store.sessions():
            stored = store.read(session)
            live = [
                event.record
                for event in self.events
                if isinstance(event, Logged) and event.session == session
            ]
            if live:
                assert stored[-len(live) :] == live, "the log reads back as it was written"
                self._check_session(session, stored, sent)

    def _check_session(self, session, records, sent):
        transcript, ledger = Transcript(), Ledger()
        conversations = [[]]
        for record in records:
            entry = record.entry
            model_changed = isinstance(entry, Configured) and transcript.state.configured is not None
            if isinstance(entry, Restarted | Compacted | Rewound) or (
                model_changed and transcript.state.configured.model != entry.model
            ):
                conversations.append([])
            if isinstance(entry, Requested):
                body = self._encoded(transcript.request())
                if isinstance(entry.attempt.result, Reply):
                    assert body in sent, "the reloaded log gives the request that was sent"
                    conversations[-1].append(sent[body])
            transcript.add(entry)
            ledger.add(record)

        for requests in conversations:
            assert all(later.extends(earlier) for earlier, later in pairwise(requests)), "requests only grow"
        made = [
            call.id
            for message in transcript.state.messages
            if isinstance(message, Reply)
            for call in message.calls
        ]
        assert [m.call_id for m in transcript.state.messages if isinstance(m, ToolResult)] == made
        assert all(sum(c.segments.values()) == c.usage.whole_input for c in ledger.charges)
        results = [event for event in self.events if isinstance(event, Finished) and event.session == session]
        if results and transcript.state.ended and transcript.state.ended.state == results[-1].state:
            assert ledger.bill == results[-1].bill, "the reloaded log gives the same cost"
            assert {file.path for file in results[-1].review.files} >= {
                change.path for change in transcript.draft.changes if change.base and change.text
            }, "the reloaded log gives the same draft"

    def _encoded(self, request):
        endpoint = find_endpoint(Settings.model_validate(self.settings | {"model": request.model}))
        return json.dumps(
            json.loads(BodyEncoder().encode(ENCODERS[endpoint.api].encode(request, endpoint))), sort_keys=True
        )

    def _start(self):
        self.app = App(
            self._on_event,
            self,
            "editor",
            editor_settings=lambda: self.settings,
            clock=lambda: time.time() + self.time_shift,
            can_ask=True,
            starts=lambda: self.starts,
        )
        for path, text in self.buffers.items():
            self.app.set_buffer(self.root / path, text)

    def _on_event(self, event):
        self.events.append(event)
        if isinstance(event, Asked) and self.answers is not None:
            text = self.answers.pop(0) if self.answers else None
            self._answering = asyncio.ensure_future(self.answer(event, text))
        self._news.set()
