"""A figure of ours beside the one that it is held against."""

from dataclasses import dataclass

HEADER = "| Measure | lsp-agent | Against | Ratio | Target | Met |\n|---|---|---|---|---|---|"


@dataclass(frozen=True)
class Row:
    measure: str
    ours: float
    against: str
    theirs: float
    target: float  # the highest ratio that meets it
    unit: str = "s"

    def __str__(self) -> str:
        ratio = self.ours / self.theirs
        cells = (
            self.measure,
            amount(self.ours, self.unit),
            f"{self.against}: {amount(self.theirs, self.unit)}",
        )
        met = "yes" if ratio <= self.target else "**no**"
        return f"| {' | '.join(cells)} | {ratio:.3g} | {self.target:.3g} | {met} |"


def amount(value: float, unit: str) -> str:
    if unit != "s":
        return f"{value:,.0f} {unit}".strip()
    return f"{value:.3g} s" if value >= 1 else f"{value * 1000:.3g} ms"
