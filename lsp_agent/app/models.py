"""One connection for each endpoint, shared by all sessions."""

import asyncio

from lsp_agent import providers
from lsp_agent.core.models import Endpoint
from lsp_agent.core.ports import Model


class Models:
    def __init__(self) -> None:
        self._connecting: dict[Endpoint, asyncio.Task[providers.Provider]] = {}

    def prepare(self, endpoint: Endpoint) -> None:
        """Loads the provider's SDK in the background, which takes seconds, while the checkers start."""
        if endpoint not in self._connecting:
            self._connecting[endpoint] = asyncio.create_task(providers.connect(endpoint))

    async def get(self, endpoint: Endpoint) -> Model:
        self.prepare(endpoint)
        return await asyncio.shield(self._connecting[endpoint])

    async def close(self) -> None:
        for provider in await asyncio.gather(*self._connecting.values(), return_exceptions=True):
            if not isinstance(provider, BaseException):
                await provider.close()
