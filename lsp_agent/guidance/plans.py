"""A plan: Markdown that the model drafts, the user may edit, and code turns into a task."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

FOLDER = ".lsp-agent/plans"
REQUEST = """\
Change nothing yet. Look at the code, and use ask for what only the user can decide. Then answer with only \
the plan, in Markdown: a `# title`, then these `##` sections. Goal. Out of scope. Success criteria: a list, \
each of which can be checked. Steps: a list. Files: a list of every path or glob to change or create, each \
in backticks. Checks. Way back."""

_HEADING = re.compile(r"^(?:#{1,6}[ \t]+(.+?)[ \t#]*|\*\*(.+?)\*\*:?[ \t]*)$", re.MULTILINE)
_ITEM = re.compile(r"^([ \t]*)(?:[-*+]|\d+[.)])[ \t]+(?:\[.\][ \t]+)?(.*)")
_FENCED = re.compile(r"^[ \t]*```.*?^[ \t]*```", re.MULTILINE | re.DOTALL)


@dataclass(frozen=True)
class Plan:
    title: str
    criteria: tuple[str, ...]
    steps: tuple[str, ...]
    files: tuple[str, ...]  # as patterns from the project's root

    @property
    def file_name(self) -> str:
        return "-".join(re.findall(r"[^\W_]+", self.title.lower()))[:50].strip("-") or "plan"


def parse_plan(text: str) -> Plan:
    text = _FENCED.sub("", "\n".join(text.replace("\xa0", " ").splitlines()))
    headings = [*_HEADING.finditer(text)]
    ends = [*(heading.start() for heading in headings[1:]), len(text)]
    titles = [heading[1] or heading[2] for heading in headings]
    bodies = [text[heading.end() : end] for heading, end in zip(headings, ends, strict=False)]

    def items(name: str, *, nested: bool = False) -> tuple[str, ...]:
        found = (
            b for t, b in zip(titles, bodies, strict=True) if re.match(rf"[\d. ]*{name}\b", t, re.IGNORECASE)
        )
        return tuple(item for body in found for item in _items(body, nested=nested))

    files = dict.fromkeys(path for item in items("files", nested=True) for path in _paths(item))
    return Plan(next(iter(titles), ""), items("(success )?criteria"), items("steps"), tuple(files))


def criteria_request(criteria: Sequence[str]) -> str:
    listed = "\n".join(f"C{number}: {criterion}" for number, criterion in enumerate(criteria, 1))
    return (
        "End your closing summary with a line for each success criterion: its label, then the evidence that "
        f'you observed, or "not verified".\n{listed}'
    )


def with_criteria(summary: str, criteria: Sequence[str]) -> str:
    """Every criterion gets its line, whatever the model left out."""
    answer = re.compile(r"^[^\w\n]*C(\d+)\b[*:. \t-]*(.*)$", re.MULTILINE)
    evidence = {int(number): text.strip() for number, text in answer.findall(summary)}
    lines = (
        f"- {criterion.rstrip('.')}: {evidence.get(number) or 'not verified'}"
        for number, criterion in enumerate(criteria, 1)
    )
    return "\n".join(
        [answer.sub("", summary).strip(), "", "Success criteria, as the model reports them:", *lines]
    ).strip()


def _items(body: str, *, nested: bool) -> Iterator[str]:
    """Lines that are indented further belong to the item above."""
    items: list[str] = []
    depth = None
    for line in body.split("\n"):
        item = _ITEM.match(line)
        if item and (nested or depth is None or len(item[1]) <= depth):
            depth = len(item[1])
            items.append(item[2])
        elif items and line[:1].isspace():
            items[-1] += line
    return (" ".join(item.split()) for item in items if item.strip())


def _paths(item: str) -> list[str]:
    """Those that the item starts with. What follows them is a remark."""
    quoted = re.match(r"(?:[^`]{0,12}`[^`]+`)(?:(?:,|\s|and|to|→|->)*`[^`]+`)*", item)
    names = re.findall(r"`([^`]+)`", quoted[0]) if quoted else [item.split()[0].rstrip(":,")]
    paths = (name.strip().replace("\\", "/").removeprefix("./").lstrip("/") for name in names)
    return ["/" + path.replace("[", r"\[") for path in paths if path]
