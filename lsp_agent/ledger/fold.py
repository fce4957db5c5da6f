"""Folds the log into a charge for each request, with its tokens shared out among the segments."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from lsp_agent.core.billing import Bill, Charge
from lsp_agent.core.entries import (
    Checked,
    Compacted,
    Configured,
    Delegated,
    Prompted,
    Record,
    Requested,
    Restarted,
    Rewound,
    ToolRan,
    TurnStarted,
)
from lsp_agent.core.json_names import as_json
from lsp_agent.core.messages import Reply, Segment, Usage
from lsp_agent.core.text import estimate_tokens
from lsp_agent.ledger.cache import CacheWatch

_PREFIX: tuple[Segment, ...] = ("system", "tools")


@dataclass
class Ledger:
    """The provider's count always wins. Estimates only share it out, and size what is not sent yet."""

    charges: list[Charge] = field(default_factory=list)
    delegated: list[Charge] = field(default_factory=list)
    turn: int = 0
    turn_began: float = 0.0
    turn_cost: float = 0.0  # of the requests whose price is known
    cache: CacheWatch = field(default_factory=CacheWatch)
    _model: str = ""
    _counted: Counter[Segment] = field(default_factory=Counter)  # as the provider last counted the request
    _estimated: Counter[Segment] = field(default_factory=Counter)  # added since
    _before_turns: list[tuple[str, Counter[Segment]]] = field(default_factory=list)

    @classmethod
    def of(cls, records: Iterable[Record]) -> "Ledger":
        ledger = cls()
        for record in records:
            ledger.add(record)
        return ledger

    @property
    def bill(self) -> Bill:
        return Bill(tuple(self.charges), tuple(self.delegated))

    @property
    def spent(self) -> float:
        """On the requests whose price is known."""
        return sum(charge.cost or 0 for charge in self.bill.all)

    @property
    def next_request_tokens(self) -> int:
        return self._counted.total() + self._estimated.total()

    @property
    def likely_input(self) -> Usage:
        """Of the next request, if all that the last one sent comes from the cache."""
        return Usage(input=self._estimated.total(), cache_read=self._counted.total())

    @property
    def prefix_tokens(self) -> int:
        return sum(self._counted[name] + self._estimated[name] for name in _PREFIX)

    def add(self, record: Record) -> None:
        self.cache.notice(record.entry)
        match record.entry:
            case Configured(model, _, system, tools) if model != self._model:
                self._model = model
                self._estimate_again()
                self._estimated["system"] = estimate_tokens(system)
                schemas = json.dumps(as_json(tools), separators=(",", ":"))
                self._estimated["tools"] = estimate_tokens(schemas)
            case Restarted() | Compacted() as reset:
                self._estimate_again()
                self._estimated = Counter({name: self._estimated[name] for name in _PREFIX})
                self._estimated.update(reset.tokens if isinstance(reset, Compacted) else {})
            case Rewound(turn):
                self._model, sizes = self._before_turns[turn - 1]
                self._counted = Counter()
                self._estimated = Counter(sizes)
            case Delegated(charge=charge):
                self.delegated.append(charge)
                self.turn_cost += charge.cost or 0
            case TurnStarted():
                self._before_turns.append((self._model, self._counted + self._estimated))
                self.turn, self.turn_began, self.turn_cost = self.turn + 1, record.at, 0.0
            case Prompted(parts):
                for part in parts:
                    self._estimated[part.segment] += estimate_tokens(part.text) + (
                        part.image.tokens if part.image else 0
                    )
            case ToolRan(result, delivered=delivered):
                self._estimated[delivered.segment if delivered else "tool_results"] += estimate_tokens(
                    result.text
                )
                self._estimated["images"] += result.image.tokens if result.image else 0
            case Checked(told=told):
                self._estimated["diagnostics"] += estimate_tokens(told)
            case Requested() as request:
                self._charge(request, record.at)

    def _charge(self, request: Requested, at: float) -> None:
        reply, usage = request.attempt.result, request.attempt.usage
        if not request.is_billed:
            return
        cost, uncached = request.cost, request.cost_without_cache
        charge = Charge(
            turn=self.turn,
            model=self._model,
            usage=usage,
            segments=self._count(usage.whole_input),
            cost=cost,
            saved=None if cost is None or uncached is None else uncached - cost,
            cache_miss=self.cache.explain(request, at),
            seconds=request.seconds,
            first_token_seconds=request.first_token_seconds,
            estimated=request.estimated,
        )
        self.charges.append(charge)
        self.turn_cost += cost or 0
        if isinstance(reply, Reply):
            self._estimated["history"] += estimate_tokens(reply.written)

    def _count(self, total: int) -> dict[Segment, int]:
        """What was counted before keeps its share, so a segment's figure changes only when it does."""
        if not total:
            return {}
        if total <= self._counted.total() or not self._estimated.total():
            self._estimate_again()
        self._counted += Counter(_shared_out(total - self._counted.total(), +self._estimated))
        self._estimated = Counter()
        return dict(self._counted)

    def _estimate_again(self) -> None:
        self._estimated = self._counted + self._estimated
        self._counted = Counter()


def _shared_out(total: int, weights: Mapping[Segment, int]) -> dict[Segment, int]:
    """Whole numbers in proportion to the weights, which add up to the total exactly."""
    shares: dict[Segment, int] = {}
    weight_left = sum(weights.values())
    for name, weight in weights.items():
        shares[name] = round(total * weight / weight_left)
        total, weight_left = total - shares[name], weight_left - weight
    return shares
