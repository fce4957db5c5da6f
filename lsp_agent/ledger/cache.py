"""Why a request missed the provider's cache, when it should have hit."""

from dataclasses import dataclass

from lsp_agent.core.entries import Compacted, Configured, Entry, Requested, Restarted, Rewound

MIN_CACHED_TOKENS = 1024
_ANTHROPIC_LIFETIME = 5 * 60
_LONG_LIFETIME = 60 * 60
_OTHER_LIFETIME = 30 * 60
# Providers cache whole blocks, so a hit may fall a little short of the last request.
_HIT_SHARE = 0.8


@dataclass
class CacheWatch:
    configured: Configured | None = None
    last_input: int = 0
    last_used: float = 0.0
    broken_by: str | None = None
    lifetime: float = 0.0  # seconds for which the provider keeps the last request
    is_in_use: bool = False  # the provider has reported a cache
    has_paused: bool = False

    @property
    def expiry(self) -> float | None:
        return self.last_used + self.lifetime if self.is_in_use else None

    def long_would_pay(self, now: float) -> bool:
        """An hour costs 0.75 of the input's price more, and saves 1.15 of it at each pause.

        So it loses money in most sessions, and is taken only where the user has come back after such a pause.
        """
        return self.has_paused or (
            self.is_in_use and _ANTHROPIC_LIFETIME < now - self.last_used < _LONG_LIFETIME
        )

    def notice(self, entry: Entry) -> None:
        if isinstance(entry, Restarted):
            self.broken_by = entry.reason
        elif isinstance(entry, Compacted | Rewound):
            self.broken_by = "compacted" if isinstance(entry, Compacted) else "rewound"
        elif isinstance(entry, Configured):
            if self.configured and self.configured.model != entry.model:
                self.broken_by = "model_changed"
            elif self.configured and self.configured.effort != entry.effort:
                self.broken_by = self.broken_by or "effort_changed"
            self.configured = entry

    def explain(self, request: Requested, ended: float) -> str | None:
        usage, began = request.attempt.usage, ended - request.seconds
        if request.estimated or not usage.whole_input:
            return None
        missed = usage.cache_read < min(self.last_input, usage.whole_input) * _HIT_SHARE
        cause = self._cause(request, began) if missed else None
        self.has_paused = self.long_would_pay(began)
        self.is_in_use |= bool(usage.cache_read or usage.cache_write)
        self.lifetime = self._lifetime()
        self.last_input, self.last_used, self.broken_by = usage.whole_input, began, None
        return cause

    def _lifetime(self) -> float:
        if self.configured and self.configured.long_cache:
            return _LONG_LIFETIME
        return (
            _ANTHROPIC_LIFETIME if self.configured and "claude" in self.configured.model else _OTHER_LIFETIME
        )

    def _cause(self, request: Requested, began: float) -> str:
        if self.broken_by:
            return self.broken_by
        if self.last_input < MIN_CACHED_TOKENS:
            return "too_short"
        if began - self.last_used > self.lifetime:
            return "expired"
        diagnosis = request.attempt.cache_diagnosis
        return f"provider: {diagnosis}" if diagnosis else "unknown"
