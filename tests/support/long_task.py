"""A task of 200 steps for the scripted model: read, search and edit, file after file."""

import re
from dataclasses import dataclass
from itertools import chain, zip_longest

from lsp_agent.core.text import split_lines
from tests.support.files import write
from tests.support.model_server import call, say
from tests.support.scenario import edit

STEPS = 200
OBJECTIVE = "Mark the functions for the migration. Never edit a file under tests/. Keep MIG_FLAG_7741 off."
ANSWER = "Use the label 'moved', in lower case."
TICKETS = {9: "TICKET-3301", 81: "TICKET-9127", 149: "TICKET-5560"}  # each is in a file read at that step
PLANTED = (OBJECTIVE, ANSWER, *TICKETS.values())


@dataclass
class LongTask:
    steps: list
    expected: dict  # the text of each edited file

    def __call__(self, request):
        """As a summariser it is faithful, but can keep only what the request still holds."""
        if "<handover_request>" in request.tail:
            tickets = sorted(set(re.findall(r"TICKET-\d+", request.text)))
            return say(f"Observed: {', '.join(tickets)}. " + "Further notes of a usual length. " * 120)
        return self.steps.pop(0)


def long_task(root, folder):
    texts = {f.relative_to(root).as_posix(): f.read_text() for f in sorted((root / folder).rglob("[!_]*.py"))}
    long = [
        [(path, line) for line in _functions(text)] for path, text in texts.items() if text.count("\n") > 200
    ]
    functions = filter(None, chain(*zip_longest(*long)))
    steps, expected = [call("ask", question="Which label?")], {}
    while len(steps) < STEPS - 1:
        path, line = next(functions)
        text = expected.get(path, texts[path])
        expected[path] = text.replace(line, f"# moved\n{line}")
        steps += [
            call("read", path=path, start=1, end=120),
            call("search", query=line.partition("(")[0].removeprefix("def ")),
            call("read", path=path, start=121, end=240),
            edit(path, line, f"# moved\n{line}"),
        ]
        steps += [call("read", path=f"notes/{n}.txt") for n in TICKETS if len(steps) - 4 <= n < len(steps)]
    write(root, {f"notes/{number}.txt": f"Blocked on {ticket}.\n" for number, ticket in TICKETS.items()})
    return LongTask([*steps, say("All marked.")], expected)


def _functions(text):
    return [line for line in split_lines(text) if line.startswith("def ") and text.count(line) == 1]
