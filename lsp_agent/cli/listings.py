"""The commands that only look: `skills`, `sessions` and `show`."""

import argparse
from collections.abc import Iterator, Sequence
from datetime import datetime
from pathlib import Path
from typing import get_args

from lsp_agent.app.history import History, PastSession, prune
from lsp_agent.app.project_secrets import masks_of
from lsp_agent.app.write_ups import pull_request_text
from lsp_agent.cli.result import requests_json
from lsp_agent.cli.terminal import Terminal, table
from lsp_agent.config.home import Home
from lsp_agent.core.billing import Bill, dollars
from lsp_agent.core.errors import UserError
from lsp_agent.core.json_names import MESSAGE_KINDS, as_json
from lsp_agent.core.messages import Json, Segment
from lsp_agent.guidance.skills import find_skills
from lsp_agent.project.root import member_folders
from lsp_agent.transcript.readable import request_text
from lsp_agent.transcript.rounds import rounds_of
from lsp_agent.workspace.tree import Tree

_REQUESTS_PER_TABLE = 8


async def skills(arguments: argparse.Namespace, root: Path, terminal: Terminal) -> int:
    library = find_skills(root, Home.locate().settings, member_folders(root, [Path.cwd()]))
    for problem in library.problems:
        terminal.say(f"{problem}.", "yellow")
    if arguments.json:
        terminal.print_json(
            [
                {"name": s.name, "description": s.description, "path": str(s.file), "origin": s.origin}
                for s in library.skills
            ]
        )
    else:
        terminal.print_text("\n".join(f"{s.name} ({s.origin})\n    {s.description}" for s in library.skills))
    return 0


async def sessions(arguments: argparse.Namespace, root: Path, terminal: Terminal) -> int:
    if arguments.prune is not None:
        if arguments.prune < 0:
            raise UserError("--prune takes a number of days, from 0.")
        terminal.say(prune(root, arguments.prune))
    found: list[PastSession] = []
    for session in History(root).sessions():
        if isinstance(session, UserError):
            terminal.say(str(session), "yellow")
        else:
            found.append(session)
    if arguments.json:
        terminal.print_json(
            [_session_json(session) | {"requests": len(session.bill.all)} for session in found]
        )
    elif found:
        rows = [
            ("session", "state", "requests", "input", "cached", "cost", "task"),
            *map(_session_row, found),
        ]
        terminal.print_text(table(rows, right=range(2, 6)))
        terminal.print_text(f"In all: {Bill(tuple(c for s in found for c in s.bill.all))}")
    else:
        terminal.say("This project has no sessions yet.")
    return 0


async def show(arguments: argparse.Namespace, root: Path, terminal: Terminal) -> int:
    history = History(root)
    if arguments.report:
        rounds = rounds_of(history.records(arguments.session))
        terminal.print_text(pull_request_text(rounds, masks_of(Tree(root))))
        return 0
    if arguments.request is not None:
        request = history.request(arguments.session, arguments.request)
        if arguments.json:
            messages = [
                {"kind": MESSAGE_KINDS[type(message)], **as_json(message)} for message in request.messages
            ]
            terminal.print_json(as_json(request) | {"messages": messages})
        else:
            terminal.print_text(request_text(request))
        return 0
    session = history.session(arguments.session)
    if arguments.json:
        terminal.print_json(
            _session_json(session)
            | {"requests": requests_json(session.bill), "sub_agents": session.sub_agents}
        )
        return 0
    terminal.print_text(f"{session.id}, {session.outcome}: {session.title}")
    for first in range(0, len(session.bill.charges), _REQUESTS_PER_TABLE):
        rows = [*_request_rows(session.bill, first)]
        terminal.print_text("\n" + table(rows, right=range(1, len(rows[0]))))
    for name, agent in session.sub_agents.items():
        terminal.print_text(f"Sub-agent {agent}, {name}: {history.session(name).bill}")
    terminal.print_text(f"\n{session.bill}")
    return 0


def _request_rows(bill: Bill, first: int) -> Iterator[Sequence[str]]:
    """A column for each request."""
    charges = bill.charges[first : first + _REQUESTS_PER_TABLE]
    yield "request", *(str(first + number + 1) for number in range(len(charges)))
    yield "turn", *(str(charge.turn) for charge in charges)
    for segment in get_args(Segment):
        if any(segment in charge.segments for charge in charges):
            yield f"  {segment}", *(f"{charge.segments.get(segment, 0):,}" for charge in charges)
    yield "  split", *("estimated" if charge.split_estimated else "counted" for charge in charges)
    yield "input", *(f"{charge.usage.whole_input:,}" for charge in charges)
    yield "  cache read", *(f"{charge.usage.cache_read:,}" for charge in charges)
    yield "  cache write", *(f"{charge.usage.cache_write:,}" for charge in charges)
    yield "  cache miss", *(charge.cache_miss or "-" for charge in charges)
    yield "output", *(f"{charge.usage.output:,}" for charge in charges)
    yield (
        "first token",
        *("-" if c.first_token_seconds is None else f"{c.first_token_seconds:.2f} s" for c in charges),
    )
    yield "time", *(f"{charge.seconds:.2f} s" for charge in charges)
    yield "cost", *(dollars(charge.cost) for charge in charges)
    yield "saved by caching", *(dollars(charge.saved) for charge in charges)


def _session_row(session: PastSession) -> Sequence[str]:
    bill = session.bill
    figures = (
        str(len(bill.all)),
        f"{bill.input_tokens:,}",
        f"{bill.cached_share:.0%}",
        bill.cost_in_words,
    )
    return session.id, session.outcome, *figures, session.title[:60]


def _session_json(session: PastSession) -> Json:
    bill = session.bill
    return {
        "session": session.id,
        "title": session.title,
        "updated": datetime.fromtimestamp(session.updated).astimezone().isoformat(timespec="seconds"),
        "state": session.state,
        "input_tokens": bill.input_tokens,
        "output_tokens": bill.output_tokens,
        "cached_share": bill.cached_share,
        "cost": bill.cost,
    }
