"""The agents side by side, as an SVG that reads on a light page and on a dark one."""

from collections.abc import Iterator, Mapping

from benchmarks.speed.rows import amount
from benchmarks.speed.small_task import Figures

_PANELS = (
    ("Input tokens", "tokens", ""),
    ("Start to exit, cold", "seconds", "s"),
    ("Peak memory", "peak", "MiB"),
)
_CAPTION = "One type error, with a scripted model. Less is better."
_LABELS, _PANEL, _BAR, _ROW, _TOP = 84, 236, 160, 26, 44


def chart(figures: Mapping[str, Figures]) -> str:
    width, height = _LABELS + _PANEL * len(_PANELS), _TOP + _ROW * len(figures) + 28
    head = f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}"'
    lines = [
        f'{head} font-family="sans-serif" font-size="13" fill="#24292f">',
        f'<rect width="{width}" height="{height}" rx="6" fill="#fff"/>',
        *_marks(figures),
        f'<text x="{_LABELS}" y="{height - 10}" fill="#57606a">{_CAPTION}</text>',
    ]
    return "\n".join([*lines, "</svg>", ""])


def _marks(figures: Mapping[str, Figures]) -> Iterator[str]:
    for row, name in enumerate(figures):
        yield f'<text x="{_LABELS - 10}" y="{_TOP + row * _ROW + 13}" text-anchor="end">{name}</text>'
    for column, (title, field, unit) in enumerate(_PANELS):
        left, values = _LABELS + column * _PANEL, [getattr(each, field) for each in figures.values()]
        yield f'<text x="{left}" y="26" font-weight="bold">{title}</text>'
        for row, value in enumerate(values):
            top, length, colour = (
                _TOP + row * _ROW,
                _BAR * value / max(values),
                "#afb8c1" if row else "#0969da",
            )
            yield f'<rect x="{left}" y="{top}" width="{length:.1f}" height="17" fill="{colour}"/>'
            yield f'<text x="{left + length + 6:.1f}" y="{top + 13}">{amount(value, unit)}</text>'
