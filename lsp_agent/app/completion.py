"""Completions: `/skill` at a message's start, and `@file` or `@symbol` anywhere. This reads the disk."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Literal

from lsp_agent.app.project import Project
from lsp_agent.app.slash_commands import SLASH_COMMANDS
from lsp_agent.extensions.workflows import parse_workflow
from lsp_agent.guidance.skills import find_skills
from lsp_agent.permissions import is_secret

_EACH = 15


@dataclass(frozen=True)
class Completion:
    insert: str
    kind: Literal["file", "symbol", "skill", "command"]
    detail: str


def complete(project: Project, text: str) -> tuple[str, list[Completion]]:
    """Gives the end of the text that is being typed, and what it could become."""
    if slash := re.fullmatch(r"\s*(/[\w:.-]*)", text):
        typed = slash[1].lower()
        found = sorted(
            slash_completions(project, typed[1:]),
            key=lambda each: (each.insert.lower() != typed, not each.insert.lower().startswith(typed)),
        )
        return slash[1], found[: 2 * _EACH]
    if mention := re.search(r'(?<![\w@`])@"?([^\s"@]*)\Z', text):
        return mention[0], [
            *islice(_files(project, mention[1].lower()), _EACH),
            *_symbols(project, mention[1]),
            *islice(_resources(project, mention[1].lower()), _EACH),
        ]
    return "", []


def slash_completions(project: Project, typed: str) -> Iterator[Completion]:
    for name, slash in SLASH_COMMANDS.items():
        if name.startswith(typed):
            yield Completion(f"/{name}", "command", ": ".join(filter(None, (slash.usage, slash.summary))))
    yield from (found for found in _extensions(project) if typed in found.insert.lower())
    for skill in find_skills(project.root, project.home.settings, project.members).skills:
        if skill.for_user and typed in skill.name:
            yield Completion(f"/{skill.name}", "skill", skill.description[:200])


def _extensions(project: Project) -> Iterator[Completion]:
    for name, command in project.extensions.commands.items():
        yield Completion(f"/{name}", "command", command.description)
    for name, text in project.extensions.workflows.items():
        yield Completion(f"/{name}", "command", parse_workflow(text).description)
    for name, server in project.mcp.servers.items():
        yield from (
            Completion(f"/{name}:{p.name}", "command", p.description[:200]) for p in server.offers.prompts
        )


def _resources(project: Project, typed: str) -> Iterator[Completion]:
    mentions = (
        f"@{name}:{uri}" for name, server in project.mcp.servers.items() for uri in server.offers.resources
    )
    return (Completion(mention, "file", "MCP resource") for mention in mentions if typed in mention.lower())


def _files(project: Project, typed: str) -> Iterator[Completion]:
    snapshot = project.view()

    def distance(path: str) -> tuple[bool, bool, int]:
        return not path.rpartition("/")[2].lower().startswith(typed), path not in snapshot.buffers, len(path)

    for path in sorted((path for path in snapshot.paths() if typed in path.lower()), key=distance):
        if not is_secret(path):
            yield Completion(f'@"{path}"' if " " in path else f"@{path}", "file", "")


def _symbols(project: Project, typed: str) -> list[Completion]:
    found = project.indexer.index.find(project.view(), typed, exact=False, limit=_EACH) if typed else []
    found.sort(key=lambda symbol: symbol.qualified_name != typed)
    return [Completion(f"@{s.qualified_name}", "symbol", f"{s.path}:{s.line + 1}") for s in found]
