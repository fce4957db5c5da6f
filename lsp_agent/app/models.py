"""One connection for each endpoint, and one tokenizer, shared by all sessions."""

import asyncio

from lsp_agent import providers
from lsp_agent.config.endpoints import find_endpoint, providers_in_use
from lsp_agent.config.home import Home
from lsp_agent.config.settings import Settings
from lsp_agent.core.errors import UserError
from lsp_agent.core.models import Endpoint, Offered
from lsp_agent.core.ports import EditorModels, Model
from lsp_agent.providers import editor_model
from lsp_agent.tokenizer.client import Tokenizer


class Models:
    def __init__(self, editor: EditorModels | None = None) -> None:
        self.tokenizer = Tokenizer(Home.locate().cache)
        self._editor = editor
        self._connecting: dict[Endpoint, asyncio.Task[providers.Provider]] = {}

    def prepare(self, endpoint: Endpoint) -> None:
        """Loads the provider's SDK in the background, which takes seconds, while the checkers start."""
        if endpoint not in self._connecting and not endpoint.is_editors:
            self._connecting[endpoint] = asyncio.create_task(providers.connect(endpoint))

    def require_editor(self) -> EditorModels:
        if self._editor is None:
            raise UserError(
                "A vscode: model works only in VS Code's LSP Agent extension. Choose another model."
            )
        return self._editor

    async def get(self, endpoint: Endpoint) -> Model:
        if endpoint.is_editors:
            return await editor_model.connect(self.require_editor(), endpoint)
        self.prepare(endpoint)
        return await asyncio.shield(self._connecting[endpoint])

    async def offered(
        self, settings: Settings, provider: str | None = None
    ) -> tuple[list[Offered], list[str]]:
        """What one provider lists, or else all in use. With the reason for each that gives no list."""

        async def listed(name: str) -> list[Offered] | str:
            try:
                endpoint = find_endpoint(settings.model_copy(update={"model": f"{name}:models"}))
                assert endpoint
                if endpoint.is_editors:
                    return await editor_model.offered(self.require_editor())
                self.prepare(endpoint)
                return await (await asyncio.shield(self._connecting[endpoint])).offered()
            except UserError as error:
                return f"{name}: {error.problem}"

        answers = await asyncio.gather(*map(listed, [provider] if provider else providers_in_use(settings)))
        models = [model for answer in answers if isinstance(answer, list) for model in answer]
        return models, [answer for answer in answers if isinstance(answer, str)]

    async def close(self) -> None:
        await self.tokenizer.close()
        for provider in await asyncio.gather(*self._connecting.values(), return_exceptions=True):
            if not isinstance(provider, BaseException):
                await provider.close()
