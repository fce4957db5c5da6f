"""AGENTS.md files and skills, each sent when it is first needed and again only when it changes."""

import difflib
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from lsp_agent.core.errors import UserError
from lsp_agent.core.labels import labelled
from lsp_agent.core.messages import ContentPart
from lsp_agent.core.text import digest
from lsp_agent.guidance import memory, skill_text
from lsp_agent.guidance.agents_md import InstructionFinder
from lsp_agent.guidance.skills import Library, Skill
from lsp_agent.guidance.sub_agents import SUB_AGENTS, SubAgent
from lsp_agent.permissions import may_read
from lsp_agent.transcript import Transcript
from lsp_agent.workspace.snapshot import Snapshot

_INSTRUCTIONS = "agents_md:"
_CATALOGUE = "skills"
_SLASH = re.compile(r"\s*/([\w:.-]+)(?:\s|$)")


@dataclass(frozen=True)
class Guidance:
    skills: Library
    settings_folder: Path
    approved_folders: Sequence[Path]
    agents: Mapping[str, SubAgent] = field(default_factory=dict)
    has_memory: bool = False
    servers: Mapping[str, str] = field(default_factory=dict)  # of MCP, each with its description
    members: Sequence[Path] = ()  # the folders below the root that the user works from

    def instructions(
        self, snapshot: Snapshot, transcript: Transcript, paths: Collection[str]
    ) -> tuple[list[ContentPart], list[str]]:
        """What the model has yet to be told for these files and those touched so far, and any warnings."""
        finder = InstructionFinder(snapshot, self.settings_folder, self.approved_folders, self.members)
        governing = {
            _INSTRUCTIONS + found.name: found
            for found in finder.governing({*transcript.state.touched, *paths})
        }
        sent = {source: version for source, version in transcript.state.sources.items() if version}
        parts: list[ContentPart] = []
        for source, found in governing.items():
            if sent.get(source) != (version := digest(found.text)):
                update = {"note": "changed; replaces the earlier text"} if source in sent else {}
                text = labelled("agents_md", found.text, path=found.name, governs=found.scope, **update)
                parts.append(ContentPart("agents_md", text, source, version))
        for source in sent:
            if source.startswith(_INSTRUCTIONS) and source not in governing:
                text = labelled(
                    "agents_md", "It does not apply any more.", path=source.removeprefix(_INSTRUCTIONS)
                )
                parts.append(ContentPart("agents_md", text, source))
        return parts, finder.warnings

    def catalogue(self, transcript: Transcript, window: int) -> Iterator[ContentPart]:
        """A catalogue's version is the names that it covered, so a later one can hold only the new ones."""
        known = set(transcript.state.sources.get(_CATALOGUE, "").split())
        if new := [skill for skill in self.skills.skills if skill.for_model and skill.name not in known]:
            text = skill_text.catalogue(skill_text.in_order(new), skill_text.catalogue_budget(window))
            yield ContentPart(
                "skills", text, _CATALOGUE, " ".join(sorted(known.union(skill.name for skill in new)))
            )

    def offers(self, snapshot: Snapshot, transcript: Transcript) -> Iterator[ContentPart]:
        """The notes in memory, the MCP servers, and the sub-agents that are not built in."""
        texts: dict[str, str] = {}
        if own := [agent for agent in self.agents.values() if not agent.is_built_in]:
            texts["agents"] = skill_text.catalogue(
                own, skill_text.catalogue_budget(transcript.room), of=SUB_AGENTS
            )
        if self.servers:
            lines = (": ".join(filter(None, server)) for server in sorted(self.servers.items()))
            texts["mcp"] = labelled(
                "mcp_servers", "\n".join(lines), about="find their tools with tool_search"
            )
        is_readable = partial(may_read, transcript.task.path_scope)
        if notes := self.has_memory and memory.index(
            snapshot, self.settings_folder, is_readable, self.members
        ):
            texts["memory"] = labelled(
                "memory", "\n".join(notes), about="notes from earlier sessions; read one for more"
            )
        parts = (ContentPart("skills", text, source, digest(text)) for source, text in texts.items())
        return (part for part in parts if not transcript.has(part))

    def invoked(self, objective: str, others: Sequence[str] = ()) -> Skill | None:
        """The skill that `/name` asks for. A word that is nothing like one is a path, or just text."""
        if not (slash := _SLASH.match(objective)):
            return None
        if (skill := self.skills.named(slash[1])) and skill.for_user:
            return skill
        names = [skill.name for skill in self.skills.skills if skill.for_user] + [*others]
        if skill or (near := difflib.get_close_matches(slash[1], names, n=1, cutoff=0.7)):
            advice = "Only the model can load it." if skill else f"The nearest is /{near[0]}."
            raise UserError(f"There is no skill or command /{slash[1]} to run. {advice}")
        return None
