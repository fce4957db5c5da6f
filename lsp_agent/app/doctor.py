"""What is set up here and what is not, found by trying it. No model is asked."""

import asyncio
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from lsp_agent.app.models import Models
from lsp_agent.app.showing import extension_lines
from lsp_agent.app.trusting import load_settings, without_needless_trust
from lsp_agent.checkers.checkup import check_up
from lsp_agent.config.endpoints import HOW_TO_SET_A_MODEL, find_endpoint
from lsp_agent.config.home import Home
from lsp_agent.config.loading import Loaded
from lsp_agent.config.settings import Settings
from lsp_agent.core.errors import UserError
from lsp_agent.core.messages import Usage
from lsp_agent.extensions import find_extensions
from lsp_agent.guidance.agents_md import InstructionFinder
from lsp_agent.guidance.skills import find_skills
from lsp_agent.guidance.sub_agents import find_sub_agents
from lsp_agent.mcp_client import Hub
from lsp_agent.sandbox import Sandbox
from lsp_agent.workspace.snapshot import Snapshot
from lsp_agent.workspace.tree import Tree


@dataclass(frozen=True)
class Finding:
    topic: str
    text: str
    is_problem: bool = False


async def examine(root: Path) -> list[Finding]:
    home = Home.locate()
    loaded = await asyncio.to_thread(load_settings, home, Tree(root), {}, {})
    sandbox = Sandbox(root, home, loaded.settings.sandbox)
    loaded = await without_needless_trust(loaded, sandbox)
    model, checkers = await asyncio.gather(
        _model(loaded.settings), check_up(root, loaded.settings, home.cache, trusted=loaded.trusted)
    )
    return [
        Finding("project", str(root)),
        Finding(
            "settings", ", ".join(map(str, loaded.files)) or f"none; yours go in {home.settings}/config.toml"
        ),
        Finding(
            "trust", loaded.warning or ("trusted" if loaded.trusted else "not needed"), bool(loaded.warning)
        ),
        model,
        *(Finding(*line) for line in checkers),
        await _sandbox(sandbox, loaded.settings),
        Finding("tests", loaded.settings.tests.command or "no command; `lsp-agent init` proposes one"),
        *await asyncio.to_thread(_guidance, root, home, loaded.settings),
        *(Finding(*line) for line in await _extensions(root, home, loaded)),
        Finding("sessions", str(home.data / "sessions")),
    ]


async def _extensions(root: Path, home: Home, loaded: Loaded) -> list[tuple[str, str, bool]]:
    found = await asyncio.to_thread(find_extensions, root, home.settings, loaded.settings, loaded.programs)
    hub = Hub(root, home.data / "oauth", warn=lambda _: None, ask=lambda _: asyncio.sleep(0))
    try:
        await hub.use(found.servers)
        return await extension_lines(found, hub, home)
    finally:
        await hub.use({})


async def _sandbox(sandbox: Sandbox, settings: Settings) -> Finding:
    if await sandbox.is_confined():
        return Finding("sandbox", await sandbox.describe())
    cause = (
        "That is set by sandbox.use"
        if settings.sandbox.use == "unsandboxed"
        else "On Linux, install bubblewrap"
    )
    return Finding("sandbox", f"{await sandbox.describe()}, so each command needs approval. {cause}.")


def _guidance(root: Path, home: Home, settings: Settings) -> list[Finding]:
    snapshot, library = Snapshot(Tree(root)), find_skills(root, home.settings)
    finder = InstructionFinder(snapshot, home.settings, settings.approved_folders(root))
    names = ", ".join(found.name for found in finder.governing(snapshot.paths()))
    skipped = sum(problem.skipped for problem in library.problems)
    agents, unusable = find_sub_agents(root, home.settings)
    return [
        Finding("AGENTS.md", names or "none; `lsp-agent init` drafts one"),
        *(Finding("AGENTS.md", warning, is_problem=True) for warning in finder.warnings),
        Finding(
            "skills",
            f"{len(library.skills):,} found, {skipped:,} skipped; see `lsp-agent skills`",
            bool(skipped),
        ),
        Finding("sub-agents", ", ".join(agents)),
        *(Finding("sub-agents", str(problem), is_problem=True) for problem in unusable),
    ]


async def _model(settings: Settings) -> Finding:
    models = Models()
    try:
        if (endpoint := find_endpoint(settings)) is None:
            return Finding("model", f"none, so only the checkers' own fixes are made. {HOW_TO_SET_A_MODEL}")
        model = await models.get(endpoint)
    except UserError as error:
        return Finding("model", str(error), is_problem=True)
    finally:
        await models.close()
    facts = (
        endpoint.id
        + (f" at {urlsplit(endpoint.base_url).netloc.rpartition('@')[2]}" if endpoint.base_url else ""),
        f"key from {endpoint.key_variable}" if endpoint.api_key else "no key",
        f"window of {model.window:,} tokens" if model.window else "window unknown",
        "price unknown" if model.price(Usage(input=1)) is None else "price known",
    )
    return Finding("model", ", ".join(facts))
