"""The size of the next request, by segment: what the provider has counted, and what was added since."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field

from lsp_agent.core.messages import Segment
from lsp_agent.core.text import estimate_tokens


@dataclass
class Guess:
    """Tokens that were judged by bytes, with their texts, so that the tokenizer's count can replace them."""

    tokens: Counter[Segment] = field(default_factory=Counter)
    texts: list[tuple[Segment, str]] = field(default_factory=list)


@dataclass
class Sizes:
    """The provider's count always wins. Ours only share it out, and size what is not sent yet."""

    counted: Counter[Segment] = field(default_factory=Counter)  # as the provider last counted the request
    added: Counter[Segment] = field(default_factory=Counter)  # since then
    sent: Guess = field(default_factory=Guess)  # a part of `counted`
    unsent: Guess = field(default_factory=Guess)  # a part of `added`

    @property
    def total(self) -> int:
        return self.counted.total() + self.added.total()

    def add_text(self, segment: Segment, text: str) -> None:
        self.add_guess({segment: estimate_tokens(text)}, [(segment, text)])

    def add_guess(self, tokens: Mapping[Segment, int], texts: Iterable[tuple[Segment, str]]) -> None:
        self.added.update(tokens)
        self.unsent.tokens.update({name: size for name, size in tokens.items() if name != "images"})
        self.unsent.texts += (each for each in texts if each[1])

    def replace_guesses(self, sent: Mapping[Segment, int], unsent: Mapping[Segment, int]) -> None:
        if shares := _shared_out(self.sent.tokens.total(), +Counter(sent)):
            self.counted = self.counted - self.sent.tokens + Counter(shares)
        self.added = self.added - self.unsent.tokens + Counter(unsent)
        self.sent, self.unsent = Guess(), Guess()

    def uncounted(self, without: Collection[Segment] = ()) -> "Sizes":
        """A copy for a request that the provider will count anew."""

        def kept(sizes: Counter[Segment]) -> Counter[Segment]:
            return Counter({name: size for name, size in sizes.items() if name not in without})

        texts = [each for each in (*self.sent.texts, *self.unsent.texts) if each[0] not in without]
        guess = Guess(kept(self.sent.tokens + self.unsent.tokens), texts)
        return Sizes(added=kept(self.counted + self.added), unsent=guess)

    def shared_out(self, total: int) -> "Sizes":
        """What was counted before keeps its share, so a segment's figure changes only when it does."""
        before = self if total > self.counted.total() and self.added.total() else self.uncounted()
        shares = Counter(_shared_out(total - before.counted.total(), +before.added))
        guessed = {
            name: shares[name] * size // before.added[name] for name, size in (+before.unsent.tokens).items()
        }
        sent = Guess(before.sent.tokens + Counter(guessed), before.sent.texts + before.unsent.texts)
        return Sizes(counted=before.counted + shares, sent=sent)


def _shared_out(total: int, weights: Mapping[Segment, int]) -> dict[Segment, int]:
    """Whole numbers in proportion to the weights, which add up to the total exactly."""
    shares: dict[Segment, int] = {}
    weight_left = sum(weights.values())
    for name, weight in weights.items():
        shares[name] = round(total * weight / weight_left)
        total, weight_left = total - shares[name], weight_left - weight
    return shares
