"""The ledger, in the words and numbers of the panel and the status bar."""

import time
from collections.abc import Iterator
from itertools import groupby

from lsp_agent.core.billing import Bill, Charge, dollars
from lsp_agent.core.messages import Segment
from lsp_agent.view.conversation import Conversation
from lsp_agent.view.types import RequestView, Share, TurnView

LONG_SESSION_TOKENS = 20_000

_LABELS: dict[Segment, str] = {
    "system": "System",
    "tools": "Tools",
    "agents_md": "AGENTS.md",
    "skills": "Skills",
    "map": "Map",
    "code": "Code",
    "diagnostics": "Diagnostics",
    "history": "History",
    "tool_results": "Tool results",
    "images": "Images",
    "status": "Status",
}
_MISSES = {
    "expired": "the cache had expired",
    "too_short": "the request before was too short to cache",
    "model_changed": "the model changed",
    "effort_changed": "the effort changed",
    "compacted": "the conversation was compacted",
    "rewound": "the conversation was rewound",
    "next_group": "a new group of diagnostics began",
    "unknown": "the provider gave no reason",
}


def turn_views(conversation: Conversation, sent: int) -> Iterator[TurnView]:
    """The figures of each turn, without the first `sent` requests, which the editor has already."""
    charges = conversation.ledger.charges
    for turn, numbers in groupby(range(len(charges)), key=lambda number: charges[number].turn):
        indices = list(numbers)
        requests = tuple(
            _request(index + 1, charges[index], conversation.windows[index])
            for index in indices
            if index >= sent
        )
        sub_agents = [each for each in conversation.sub_agents.values() if each[0].charge.turn == turn]
        shares = tuple(f"{each[0].agent}: {Bill(tuple(r.charge for r in each))}" for each in sub_agents)
        delegated = tuple(request.charge for each in sub_agents for request in each)
        bill = Bill(tuple(charges[index] for index in indices), delegated)
        misses = "; ".join(dict.fromkeys(filter(None, map(_cache_miss, bill.charges))))
        totals = f"{bill}, {sum(charge.seconds for charge in bill.charges):.1f} s"
        title = conversation.transcript.tasks[turn - 1].title
        yield TurnView(
            turn,
            title,
            totals,
            misses or None,
            len(indices) - len(requests),
            requests,
            shares,
            Bill(delegated).cost,
        )


def status_figures(conversation: Conversation | None) -> str:
    if not (conversation and (bill := conversation.ledger.bill).all):
        return ""
    totals = f"{bill.cached_share:.0%} cached · {bill.cost_in_words}"
    if not bill.charges:  # only sub-agents have asked, each with a context of its own
        return totals
    last = bill.charges[-1].usage.whole_input
    tokens = conversation.ledger.next_request_tokens if conversation.was_reset else last
    used = _percent(tokens / conversation.windows[-1])
    return f"{used} context · {totals}"


def cache_expiry(conversation: Conversation | None) -> str:
    expiry = conversation.ledger.cache.expiry if conversation else None
    if expiry is None or expiry < time.time():
        return ""
    return f" A follow-up is served from the cache until {time.strftime('%H:%M', time.localtime(expiry))}."


def expired_cache_warning(conversation: Conversation, now: float) -> str | None:
    expiry, tokens = conversation.ledger.cache.expiry, conversation.ledger.next_request_tokens
    if expiry is None or now <= expiry or tokens < LONG_SESSION_TOKENS:
        return None
    if conversation.awaits_reply:
        return None  # an answer is of no use in a new session
    return (
        f"The cache of this session has probably expired, so its {tokens:,} tokens would be sent at the full "
        "price. A new session starts small."
    )


def _request(number: int, charge: Charge, window: int) -> RequestView:
    usage = charge.usage
    cached = f"{usage.cache_read / (usage.whole_input or 1):.0%} cached"
    figures = f"{usage.whole_input:,} in · {cached} · {charge.seconds:.1f} s · {dollars(charge.cost)}"
    if charge.split_estimated:
        figures += " · split estimated"
    return RequestView(
        number=number,
        model=charge.model,
        segments=tuple(
            Share(s, label, charge.segments[s]) for s, label in _LABELS.items() if s in charge.segments
        ),
        input=usage.whole_input,
        window=window,
        cached=usage.cache_read,
        output=usage.output,
        cache_miss=_cache_miss(charge),
        seconds=charge.seconds,
        first_token_seconds=charge.first_token_seconds,
        cost=charge.cost,
        figures=figures,
    )


def _cache_miss(charge: Charge) -> str | None:
    return charge.cache_miss and _MISSES.get(charge.cache_miss, charge.cache_miss.replace("_", " "))


def _percent(share: float) -> str:
    return "<1%" if 0 < share < 0.01 else f"{share:.0%}"
