"""What a run found, as a table and as JSON."""

import statistics
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, fields

from lsp_agent import __version__
from lsp_agent.core.billing import Bill, dollars
from lsp_agent.core.messages import Json
from lsp_agent.core.text import counted

_COLUMNS = "{:<34} {:<19} {:<13} {:<10} {:<6} {:<12} {:<5} {:>8} {:>6} {:>8} {:>7}"
HEADING = _COLUMNS.format(
    *("Fault", "Kind", "State", "Verdict", "Tests", "Fresh check"),
    *("Fixed", "Requests", "Cached", "Cost", "Time"),
)


@dataclass(frozen=True)
class Result:
    package: str
    kind: str
    place: str
    across_files: bool
    state: str
    verdict: str | None
    summary: str
    diff: str
    bill: Bill
    seconds: float
    tests_pass: bool | None = None  # None for a case that was cut short, through no fault of the model's
    fresh_errors: Sequence[str] = ()

    @property
    def fixed(self) -> bool:
        return bool(self.tests_pass) and not self.fresh_errors and self.verdict in ("verified", "unchecked")

    def as_json(self) -> Json:
        own = {each.name: getattr(self, each.name) for each in fields(self) if each.name != "bill"}
        return {**own, "fixed": self.fixed, **_spent(self.bill)}

    def __str__(self) -> str:
        fresh = counted(len(self.fresh_errors), "error") if self.fresh_errors else "clean"
        judged = ("pass" if self.tests_pass else "fail", fresh, "yes" if self.fixed else "no")
        return _COLUMNS.format(
            *(self.place, self.kind, self.state, self.verdict or "-"),
            *(("-",) * 3 if self.tests_pass is None else judged),
            *(len(self.bill.all), f"{self.bill.cached_share:.0%}", dollars(self.bill.cost)),
            f"{self.seconds:.1f} s",
        )


@dataclass
class Run:
    model: str
    max_cost: float
    wanted: int
    seed: int
    without: Sequence[str]
    results: list[Result] = field(default_factory=list)
    stopped: str | None = None  # why it ended early

    @property
    def bill(self) -> Bill:
        return Bill(tuple(charge for result in self.results for charge in result.bill.all))

    def totals(self) -> Json:
        """Rates are over the cases that were judged. What was spent is over all."""
        judged = [result for result in self.results if result.tests_pass is not None]
        verified = [result for result in judged if result.verdict == "verified"]
        fixed, seconds = sum(result.fixed for result in judged), [result.seconds for result in self.results]
        return {
            "cases": len(judged),
            "cut_short": len(self.results) - len(judged),
            "fixed": fixed,
            "fix_rate": fixed / len(judged) if judged else None,
            "verified": len(verified),
            "verified_but_tests_fail": sum(not result.tests_pass for result in verified),
            "verified_but_checker_disagrees": sum(bool(result.fresh_errors) for result in verified),
            **_spent(self.bill),
            "seconds": sum(seconds),
            "median_seconds": statistics.median(seconds) if seconds else None,
        }

    def as_json(self) -> Json:
        return {
            "version": __version__,
            **{name: getattr(self, name) for name in ("model", "max_cost", "seed", "without", "stopped")},
            "total": self.totals(),
            "cases": [result.as_json() for result in self.results],
        }

    def summary(self) -> Iterator[str]:
        total = self.totals()
        yield f"{self.model}, seed {self.seed}" + "".join(f", without {name}" for name in self.without)
        if self.stopped:
            yield f"Stopped with {total['cases']} of {self.wanted} cases judged: {self.stopped}"
        if total["cases"]:
            yield f"Fixed: {total['fixed']} of {total['cases']} ({total['fix_rate']:.0%})"
            yield (
                f"False verified: of {total['verified']} verified, {total['verified_but_tests_fail']} fail "
                f"the hidden tests, and a fresh check contradicts {total['verified_but_checker_disagrees']}"
            )
        if self.results:
            yield f"Spent: {self.bill}"
            yield f"Time: {total['seconds']:.1f} s, median {total['median_seconds']:.1f} s"


def _spent(bill: Bill) -> Json:
    return {
        "requests": len(bill.all),
        "input_tokens": bill.input_tokens,
        "output_tokens": bill.output_tokens,
        "cached_share": bill.cached_share,
        "cost": bill.cost,
    }
