"""The SDK's client on the real process, and what any client was sent."""

import asyncio
import inspect
from contextlib import asynccontextmanager

import acp
from acp import schema
from acp.connection import StreamDirection

from tests.support.cli import COMMAND

SECONDS = 120  # only so that a hang ends


class Received:
    """The agent's messages, as they were on the wire."""

    def __init__(self, messages=()):
        self.messages = [*messages]

    def params(self, method):
        return [each["params"] for each in self.messages if each.get("method") == method]

    def updates(self, *kinds):
        sent = (each["update"] for each in self.params("session/update"))
        return [update for update in sent if update["sessionUpdate"] in kinds]

    def text(self, kind="agent_message_chunk"):
        return "".join(update["content"]["text"] for update in self.updates(kind))

    @property
    def permissions(self):
        return self.params("session/request_permission")

    @property
    def calls(self):
        """Each tool call as it stands after its updates."""
        calls = {}
        for update in self.updates("tool_call", "tool_call_update"):
            calls.setdefault(update["toolCallId"], {}).update(update)
        return [*calls.values()]

    @property
    def reviews(self):
        return [call for call in self.calls if call["kind"] == "edit"]


def diffs(call):
    return [each for each in call["content"] if each["type"] == "diff"]


def choices(permission):
    return [(option["name"], option["kind"]) for option in permission["options"]]


class Editor(Received):
    """An answer is an option's name, or a function that returns one. With none left, it gives no answer."""

    def __init__(self):
        super().__init__()
        self.answers = []
        self.forms = []
        self.is_asked = False
        self._arrived = asyncio.Event()

    def observe(self, event):
        if event.direction is StreamDirection.INCOMING:
            self.messages.append(event.message)
            self._arrived.set()

    async def until(self, condition):
        async with asyncio.timeout(SECONDS):
            while not condition():
                self._arrived.clear()
                await self._arrived.wait()

    async def session_update(self, **_):
        pass

    async def request_permission(self, options, **_):
        if not self.answers:
            self.is_asked = True
            self._arrived.set()
            await asyncio.Event().wait()
        answer = self.answers.pop(0)
        name = answer() if inspect.isfunction(answer) else answer
        (chosen,) = (option.option_id for option in options if option.name == name)
        return schema.RequestPermissionResponse(outcome=schema.AllowedOutcome(option_id=chosen))

    async def create_elicitation(self, **_):
        return schema.AcceptElicitationResponse(content=self.forms.pop(0))

    async def new(self, folder, **wanted):
        response = await self.agent.new_session(cwd=str(folder), **{"mcp_servers": [], **wanted})
        self.session = response.session_id
        return response

    async def load(self, folder, session):
        self.messages, self.session = [], session
        return await self.agent.load_session(cwd=str(folder), session_id=session, mcp_servers=[])

    async def send_until_asked(self, text):
        """Returns the turn, which waits for a permission."""
        self.is_asked = False
        turn = asyncio.create_task(self.send(text))
        await self.until(lambda: self.is_asked)
        return turn

    async def send(self, *blocks, answers=()):
        """Returns the stop reason. From here on, `messages` has only what this prompt brought."""
        self.messages, self.answers = [], [*answers]
        prompt = [schema.TextContentBlock(text=each) if isinstance(each, str) else each for each in blocks]
        async with asyncio.timeout(SECONDS):
            response = await self.agent.prompt(session_id=self.session, prompt=prompt)
        return response.stop_reason


@asynccontextmanager
async def connected(**capabilities):
    pipe = asyncio.subprocess.PIPE
    process = await asyncio.create_subprocess_exec(*COMMAND, "acp", stdin=pipe, stdout=pipe, stderr=pipe)
    complaints = asyncio.create_task(process.stderr.read())
    editor = Editor()
    editor.agent = acp.connect_to_agent(
        editor, process.stdin, process.stdout, use_unstable_protocol=True, observers=[editor.observe]
    )
    try:
        await editor.agent.initialize(
            protocol_version=1, client_capabilities=schema.ClientCapabilities(**capabilities)
        )
        yield editor
    finally:
        process.stdin.close()
        try:
            await asyncio.wait_for(process.wait(), SECONDS)
        except TimeoutError:
            process.kill()
            raise
        finally:
            await editor.agent.close()
    assert (process.returncode, (await complaints).decode()) == (0, "")
