"""The sub-agents for `delegate`: the package's, the user's and the project's. This reads the disk."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from lsp_agent.config.home import installed_plugins
from lsp_agent.guidance import front_matter
from lsp_agent.guidance.front_matter import Unusable
from lsp_agent.guidance.plugin_folders import plugin_places, with_folders
from lsp_agent.guidance.skills import MAX_DESCRIPTION, Problem, tidy_name

SUB_AGENTS = "sub-agents, for delegate"
MAX_FILES = 2000
_FOLDERS = (".lsp-agent/agents", ".claude/agents")
_BUILT_IN = Path(__file__).with_name("agents_built_in")
_EDITING_TOOLS = {"edit", "multiedit", "notebookedit", "write", "apply_patch", "*"}


@dataclass(frozen=True)
class SubAgent:
    name: str
    description: str
    instructions: str
    edits: bool
    model: str  # `PROVIDER:NAME`, a family such as "haiku", or empty for the parent's
    max_steps: int | None
    is_built_in: bool
    is_projects: bool
    unused: tuple[str, ...] = ()  # the fields of its front matter that have no effect


def find_sub_agents(
    root: Path, settings_folder: Path, members: Sequence[Path] = ()
) -> tuple[dict[str, SubAgent], list[Problem]]:
    """Of two with one name, the project's beats the user's, and that beats the package's."""
    agents: dict[str, SubAgent] = {}
    problems: list[Problem] = []
    projects = [folder / name for folder in (*members, root) for name in _FOLDERS]
    for file in islice(_files(projects, settings_folder), MAX_FILES):
        try:
            agent = _load(file, is_projects=any(map(file.is_relative_to, projects)))
            agents.setdefault(agent.name, agent)
        except Unusable as error:
            problems.append(Problem(file, f"it {error}", skipped=True))
    for agent in map(_load, sorted(_BUILT_IN.glob("*.md"))):
        agents.setdefault(agent.name, agent)
    return agents, problems


def _files(projects: Sequence[Path], settings_folder: Path) -> Iterator[Path]:
    users = (settings_folder / "agents", *map(Path.home().joinpath, _FOLDERS))
    plugins = (
        place for plugin in installed_plugins(settings_folder) for place in plugin_places(plugin, "agents")
    )
    for place in dict.fromkeys((*projects, *users, *plugins)):
        files = [place] if place.is_file() else sorted(place.rglob("*.md"))
        yield from (file for file in files if file.stem.lower() != "readme")


def _load(file: Path, *, is_projects: bool = False) -> SubAgent:
    if file.resolve().suffix != ".md":
        raise Unusable("is a link to a file that is not Markdown")
    document = front_matter.parse(front_matter.read_markdown(file, errors="strict"))
    if not (description := document.text("description")):
        raise Unusable("has no description in its front matter")
    tools = document.text("tools")
    steps = document.text("maxTurns")
    may_edit = not tools or _has_an_editing_tool(tools)
    is_denied = (
        _has_an_editing_tool(document.text("disallowedTools")) or document.text("permissionMode") == "plan"
    )
    return SubAgent(
        name=tidy_name(document.text("name")) or tidy_name(file.stem),
        description=description[:MAX_DESCRIPTION],
        instructions=with_folders(document.body.strip(), file),
        edits=bool(may_edit and not is_denied),
        model=document.text("model").replace("inherit", ""),
        max_steps=int(steps) if re.fullmatch(r"[1-9][0-9]{0,5}", steps) else None,
        is_built_in=file.parent == _BUILT_IN,
        is_projects=is_projects,
        unused=document.others("name description tools disallowedTools permissionMode model maxTurns"),
    )


def _has_an_editing_tool(listed: str) -> bool:
    """The star of `Bash(git *)` or `mcp__github__*` stands for no other tool."""
    names = re.findall(r"[\w*-]+", re.sub(r"\([^)]*\)", "", listed).lower())
    return not _EDITING_TOOLS.isdisjoint(names)
