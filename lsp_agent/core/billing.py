"""The cost of requests: a charge for each, and their total as a bill."""

from dataclasses import dataclass

from lsp_agent.core.messages import Segment, Usage
from lsp_agent.core.text import counted


@dataclass(frozen=True)
class Charge:
    """One request. Money is in US dollars, and None where the price is unknown."""

    turn: int
    model: str
    usage: Usage
    segments: dict[Segment, int]  # these add up to the whole input
    cost: float | None
    saved: float | None  # by caching; below zero for a request that only filled the cache
    cache_miss: str | None  # why an expected hit did not come
    seconds: float
    first_token_seconds: float | None
    estimated: bool = False  # in whole or in part, by us
    split_estimated: bool = True  # some segments were sized by their bytes, with no tokenizer


@dataclass(frozen=True)
class Bill:
    charges: tuple[Charge, ...] = ()
    delegated: tuple[Charge, ...] = ()  # those of sub-agents, which the totals include

    @property
    def all(self) -> tuple[Charge, ...]:
        return self.charges + self.delegated

    @property
    def cost(self) -> float | None:
        costs = [charge.cost for charge in self.all if charge.cost is not None]
        return sum(costs, 0.0) if len(costs) == len(self.all) else None

    @property
    def cost_in_words(self) -> str:
        """A request with no price does not hide what the others cost."""
        known = sum(charge.cost or 0 for charge in self.all)
        return f"at least {dollars(known)}" if self.cost is None and known else dollars(self.cost)

    @property
    def input_tokens(self) -> int:
        return sum(charge.usage.whole_input for charge in self.all)

    @property
    def output_tokens(self) -> int:
        return sum(charge.usage.output for charge in self.all)

    @property
    def cached_share(self) -> float:
        return sum(charge.usage.cache_read for charge in self.all) / (self.input_tokens or 1)

    def __str__(self) -> str:
        if not self.all:
            return "No model requests"
        tokens = (
            f"{self.input_tokens:,} tokens in ({self.cached_share:.0%} cached), {self.output_tokens:,} out"
        )
        estimated = sum(charge.estimated for charge in self.all)
        note = f" ({estimated:,} estimated)" if estimated else ""
        return f"{counted(len(self.all), 'request')}{note}, {tokens}, {self.cost_in_words}"


def dollars(amount: float | None) -> str:
    if amount is None:
        return "price unknown"
    if amount < 0:
        return f"-{dollars(-amount)}"
    return f"${amount:.2f}" if amount == 0 or amount >= 1 else f"${amount:.4f}"
