"""The ranked map as text for the model."""

from collections.abc import Sequence

from lsp_agent.core.text import well_formed
from lsp_agent.symbols.results import RankedFile

_BYTES_PER_TOKEN = 4
_SYMBOLS_OF_BEST_FILE = 12
_FEWEST_SYMBOLS = 2


def map_text(ranked: Sequence[RankedFile], max_tokens: int) -> str:
    """Each path, then its best signatures as `12|text` in the file's order. Better files show more."""
    room = max_tokens * _BYTES_PER_TOKEN
    lines: list[str] = []
    for place, file in enumerate(ranked):
        heading = well_formed(file.path).replace("\n", "\\n")
        room -= _size(heading)
        if room < 0:
            break
        chosen: dict[int, str] = {}
        for symbol in file.symbols[: max(_FEWEST_SYMBOLS, 2 * _SYMBOLS_OF_BEST_FILE // (place + 2))]:
            line = f"{symbol.line + 1}|{symbol.signature}"
            if symbol.line not in chosen and _size(line) <= room:
                chosen[symbol.line] = line
                room -= _size(line)
        lines += heading, *(line for _, line in sorted(chosen.items()))
    return "\n".join(lines)


def _size(line: str) -> int:
    return len(line.encode()) + 1
