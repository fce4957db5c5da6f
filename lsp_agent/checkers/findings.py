"""What one checker found, and how to tell a clean file from one that it never looked at."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from lsp_agent.checkers.spec import CheckerSpec
from lsp_agent.core.checks import Diagnostic
from lsp_agent.core.text import split_lines

_KEPT = 6  # a before, an after and a probe for each of two tasks
_NO_LANGUAGE = "\n)(\n"


@dataclass(frozen=True)
class Findings:
    found: tuple[Diagnostic, ...]
    halted: bool = False  # it stopped early, so there may be more


async def recall(
    answers: dict[object, Findings], key: object, ask: Callable[[], Awaitable[Findings]]
) -> Findings:
    answers[key] = answers.pop(key) if key in answers else await ask()
    if len(answers) > _KEPT:
        del answers[next(iter(answers))]
    return answers[key]


def probed(spec: CheckerSpec, text: str) -> str:
    """The text with an error at its end."""
    return f"{text}\n{spec.probe or _NO_LANGUAGE}\n"


def shows_probe(found: Diagnostic, text: str) -> bool:
    return found.range.end.line >= len(split_lines(text))
