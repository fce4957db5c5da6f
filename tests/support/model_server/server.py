"""The script, and the judgement of each request."""

import itertools
import threading
from collections import defaultdict, deque
from dataclasses import replace

from tests.support.model_server import rules
from tests.support.model_server.seen import Part
from tests.support.model_server.steps import Answer, HttpError, Text, Thinking, Tokens, ToolCall, new_id
from tests.support.model_server.wire import Listener

MODELS = {"anthropic": "claude-sonnet-5-6", "openai": "gpt-6.2-sol", "openai-chat": "local-model"}
APIS = tuple(MODELS)
UNCACHED_TOKENS = 3  # the opening of the reply's turn, which follows the last breakpoint


class ModelServer:
    """Serves while its `with` block runs. What a callable step raised is raised again at the block's end."""

    def __init__(self, key="dummy-key-for-tests"):
        self.key = key  # None takes any key, or none
        self.routes = {}  # from a path of another service to the usual one
        self.requests = []
        self.violations = []
        self._queues = defaultdict(deque)
        self._otherwise = None
        self._cached = []
        self._reasoned_calls = {}
        self._failures = []
        self._changed = threading.Condition()

    def __enter__(self):
        self._listener = Listener(self._respond, self.routes)
        self.url = f"http://127.0.0.1:{self._listener.server_address[1]}"
        return self

    def __exit__(self, *exception):
        self._listener.stop()
        if self._failures:
            raise self._failures[0]

    @property
    def env(self):
        keys = dict.fromkeys(("ANTHROPIC_API_KEY", "OPENAI_API_KEY"), self.key) if self.key else {}
        return {**keys, "ANTHROPIC_BASE_URL": self.url, "OPENAI_BASE_URL": self.base_url("openai")}

    @property
    def unused(self):
        with self._changed:
            return [step for queue in self._queues.values() for step in queue]

    def model(self, api):
        return f"{api}:{MODELS[api]}"

    def base_url(self, api):
        return self.url if api == "anthropic" else f"{self.url}/v1"

    def script(self, *steps, when=None):
        """With `when`, the steps serve only requests whose first user message holds that text."""
        with self._changed:
            self._queues[when].extend(steps)

    def drop_script(self):
        with self._changed:
            self._queues.clear()

    def answer_all(self, step):
        """Serves every request that no scripted step does."""
        self._otherwise = step

    def wait_for_requests(self, count, timeout=30):
        """Blocks, so call it through `asyncio.to_thread` when the client is on the same event loop."""
        with self._changed:
            arrived = self._changed.wait_for(lambda: len(self.requests) >= count, timeout)
        assert arrived, f"{len(self.requests)} of {count} requests arrived"

    def _respond(self, dialect, body, headers):
        """The step to serve, and its events if it is an answer."""
        if self.key and headers.get("authorization") != f"Bearer {self.key}":
            # Real services quote the key, which must not reach the user's screen.
            return HttpError(401, f"Incorrect API key provided: {headers.get('authorization')}"), ()
        try:
            seen = dialect.read(body, headers)
            step = self._admit(dialect, seen)
        except (LookupError, TypeError) as error:
            return self._refuse(f"the body is malformed: {error!r}"), ()
        try:
            while callable(step):
                step = step(seen)
            assert step is not None, "a callable step must return a step"
        except BaseException as error:
            self._failures.append(error)
            return self._refuse(f"a step raised {error!r}"), ()
        if not isinstance(step, Answer):
            return step, ()
        with self._changed:
            answer = self._fill_in(seen, step)
            return answer, dialect.events(seen, answer, self._sign(seen, answer))

    def _admit(self, dialect, seen):
        with self._changed:
            self.requests.append(seen)
            self._changed.notify_all()
            known = self._reasoned_calls
            if complaints := [*rules.complaints(seen, known), *dialect.complaints(seen, known)]:
                return self._refuse("; ".join(dict.fromkeys(complaints)))
            matching = [
                when for when, queue in self._queues.items() if when and queue and when in seen.opening
            ]
            queue = self._queues[matching[0] if matching else None]
            return queue.popleft() if queue else self._otherwise or self._refuse("script ran out")

    def _refuse(self, complaint):
        self.violations.append(complaint)
        return HttpError(400, complaint)

    def _fill_in(self, seen, answer):
        blocks = tuple(
            replace(block, id=block.id or new_id("call")) if isinstance(block, ToolCall) else block
            for block in answer.blocks
        )
        units = seen.units
        usage = answer.usage or self._usage(seen.api, units, blocks)
        self._cached.append(units)
        return replace(answer, blocks=blocks, usage=usage)

    def _usage(self, api, units, blocks):
        read = max((_tokens(_shared_prefix(units, earlier)) for earlier in self._cached), default=0)
        fresh = _tokens(units) - read
        written = 0 if api == "openai-chat" else fresh
        output = _tokens(block.text for block in blocks) + 1
        return Tokens(fresh - written + UNCACHED_TOKENS, read, written, output)

    def _sign(self, seen, answer):
        """The signature of each reasoning block, by its place in the answer."""
        signatures = {}
        before = list(seen.parts)
        for index, block in enumerate(answer.blocks):
            if isinstance(block, Thinking):
                signatures[index] = seen.signature(before, block.text)
            elif isinstance(block, ToolCall) and signatures:
                self._reasoned_calls[block.id] = signatures[min(signatures)]
            kind = {Thinking: "reasoning", Text: "text", ToolCall: "call"}[type(block)]
            before.append(Part("assistant", kind, block.text))
        return signatures


def _shared_prefix(units, earlier):
    pairs = itertools.takewhile(lambda pair: pair[0] == pair[1], zip(units, earlier, strict=False))
    return [unit for unit, _ in pairs]


def _tokens(texts):
    return sum(len(text.encode("utf-8", "replace")) for text in texts) // 4
