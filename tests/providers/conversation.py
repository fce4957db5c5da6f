"""The least that a loop does: keep the messages, and send them all each time."""

from dataclasses import replace

from lsp_agent.core.messages import ContentPart, Prompt, Reply, Request, ToolResult, ToolSpec
from lsp_agent.core.models import Endpoint

SYSTEM = "You fix code."
READ = ToolSpec(
    "read",
    "Read a file.",
    {
        "type": "object",
        "properties": {"path": {"type": "string"}, "line": {"type": "integer"}},
        "required": ["path"],
    },
)


def prompt(text):
    return Prompt((ContentPart("history", text),))


def endpoint_at(server, api, **fields):
    return replace(Endpoint(server.model(api), api, server.base_url(api), server.key, "THE_KEY"), **fields)


class Conversation:
    def __init__(self, provider, model):
        self.provider = provider
        self.request = Request(model, SYSTEM, (READ,), ())
        self.progress = []

    @property
    def messages(self):
        return self.request.messages

    def add(self, *messages):
        self.request = replace(self.request, messages=(*self.messages, *messages))

    async def send(self, *messages, **fields):
        """A string is a prompt. Keywords replace fields of the request, from now on."""
        self.request = replace(self.request, **fields)
        self.add(*(prompt(message) if isinstance(message, str) else message for message in messages))
        attempt = await self.provider.attempt(self.request, self.progress.append)
        if isinstance(attempt.result, Reply):
            self.add(attempt.result)
        return attempt

    async def answer(self, *prompts, text="x = 1"):
        """Gives each call of the last reply a result."""
        return await self.send(*(ToolResult(call.id, text) for call in self.messages[-1].calls), *prompts)
