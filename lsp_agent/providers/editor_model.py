"""A model that the editor lends, such as one of a Copilot subscription. It needs no SDK."""

import asyncio
import secrets
from collections.abc import Callable
from dataclasses import replace
from uuid import uuid4

from lsp_agent.core.editor_chat import Chat, ChatCall, ChatReply, LentModel
from lsp_agent.core.errors import UserError
from lsp_agent.core.messages import Attempt, Delta, Fault, Found, Reply, Request, ToolCall, Usage, images_in
from lsp_agent.core.models import EDITOR_PROVIDER, Endpoint, Offered
from lsp_agent.core.ports import EditorModels, Model
from lsp_agent.core.text import estimate_tokens, first_few
from lsp_agent.providers import STALL_SECONDS, catalog
from lsp_agent.providers.editor_messages import chat_messages, chat_tools, estimated_tokens, fault_of
from lsp_agent.providers.faults import for_user
from lsp_agent.providers.text_calls import split_off_calls


class EditorModel:
    """A `Model` of the editor's. The editor counts no tokens, so its usage is always an estimate."""

    def __init__(
        self,
        editor: EditorModels,
        endpoint: Endpoint,
        lent: LentModel,
        price: Callable[[Usage], float] | None,
    ) -> None:
        self._editor = editor
        self._endpoint = endpoint
        self._lent = lent
        self._price = price

    @property
    def window(self) -> int | None:
        return self._endpoint.window or self._lent.window or None

    def price(self, usage: Usage) -> float | None:
        return self._price(usage) if self._price else None

    async def search(self, model: str, query: str) -> tuple[Attempt, list[Found], float]:
        return Attempt(Fault("rejected", f"{model} has no search of its own.")), [], 0.0

    async def attempt(self, request: Request, on_progress: Callable[[Delta | Usage], None]) -> Attempt:
        warning = ""
        if request.images and not self._lent.vision:
            warning = f"{self._endpoint.id} takes no images in this VS Code, so they were left out."
            request = replace(request, images={})
        chat, input_tokens = await asyncio.to_thread(self._encode, request)
        usage = Usage()

        def on_text(text: str) -> None:
            nonlocal usage
            if not stall.expired():
                stall.reschedule(asyncio.get_running_loop().time() + STALL_SECONDS)
            if usage == Usage():
                usage = Usage(input=input_tokens)
                on_progress(usage)
            on_progress(Delta("text", text))

        result: Reply | Fault
        try:
            async with asyncio.timeout(STALL_SECONDS) as stall:
                ended = await self._editor.chat(chat, on_text)
        except TimeoutError:
            result = Fault("retryable", f"{self._endpoint.id} sent nothing for {STALL_SECONDS:g} seconds.")
        except UserError as error:
            result = Fault("rejected", error.problem)
        else:
            result = fault_of(ended.error, self._endpoint) if ended.error else _reply(ended, request)
        if isinstance(result, Reply):
            usage = Usage(input=input_tokens, output=estimate_tokens(result.written))
        return Attempt(result, usage, warning=warning, is_estimate=usage != Usage())

    def _encode(self, request: Request) -> tuple[Chat, int]:
        """With an estimate of its tokens."""
        messages, tools = tuple(chat_messages(request)), chat_tools(request)
        images = sum(image.tokens for image in images_in(request.messages) if image.id in request.images)
        chat = Chat(str(uuid4()), self._lent.vendor, self._lent.id, messages, tools)
        return chat, estimated_tokens(messages, tools) + images


class _MissingModel:
    """It fails at its first request. The user's message is logged by then, so the turn can be retried."""

    window = None

    def __init__(self, problem: str, endpoint: Endpoint) -> None:
        self._failure = Attempt(for_user(Fault("setup", problem), endpoint))

    def price(self, usage: Usage) -> float:
        return 0.0

    async def search(self, model: str, query: str) -> tuple[Attempt, list[Found], float]:
        return self._failure, [], 0.0

    async def attempt(self, request: Request, on_progress: Callable[[Delta | Usage], None]) -> Attempt:
        return self._failure


async def offered(editor: EditorModels) -> list[Offered]:
    return [Offered(f"{EDITOR_PROVIDER}:{_name(each)}", each.window or None) for each in await editor.lent()]


async def connect(editor: EditorModels, endpoint: Endpoint) -> Model:
    """Looks the model up each time, as the user may have signed in or out since."""
    try:
        lent = await editor.lent()
    except UserError as error:
        return _MissingModel(error.problem, endpoint)
    matches = [each for each in lent if _name(each) == endpoint.name]
    matches = matches or [each for each in lent if each.id == endpoint.name]
    if len(matches) != 1:
        return _MissingModel(_not_found(endpoint, matches, lent), endpoint)
    price = (await asyncio.to_thread(catalog.look_up, endpoint)).price if endpoint.price else None
    return EditorModel(editor, endpoint, matches[0], price)


def _name(model: LentModel) -> str:
    return f"{model.vendor}/{model.id}"


def _not_found(endpoint: Endpoint, matches: list[LentModel], lent: list[LentModel]) -> str:
    if not lent:
        return "VS Code has no model that calls tools. Sign in to Copilot, or choose another model."
    names = ", ".join(first_few([f"{EDITOR_PROVIDER}:{_name(each)}" for each in matches or lent], 5))
    problem = "several models" if matches else "no model"
    return f"VS Code has {problem} called {endpoint.name}. Choose one of: {names}."


def _reply(ended: ChatReply, request: Request) -> Reply:
    text, given = ended.text, ended.calls
    if not given:  # the editor also lends local models
        text, written = split_off_calls(text, request.tools)
        given = [ChatCall("", name, arguments) for name, arguments in written]
    used = {call.id for message in request.messages if isinstance(message, Reply) for call in message.calls}
    calls = []
    for call in given:
        call_id = call.id if call.id and call.id not in used else f"call_{secrets.token_hex(12)}"
        used.add(call_id)
        calls.append(ToolCall(call_id, call.name, call.arguments))
    return Reply(request.model, text, tuple(calls))
