"""The last few results of one checker."""

from collections.abc import Awaitable, Callable

from lsp_agent.checkers.spec import Result

_KEPT = 6  # a before, an after and a probe for each of two tasks


class RecentResults:
    def __init__(self) -> None:
        self._results: dict[object, Result] = {}

    def __contains__(self, key: object) -> bool:
        return key in self._results

    async def get(self, key: object, ask: Callable[[], Awaitable[Result]]) -> Result:
        result = self._results.pop(key) if key in self._results else await ask()
        self._results[key] = result
        if len(self._results) > _KEPT:
            del self._results[next(iter(self._results))]
        return result
