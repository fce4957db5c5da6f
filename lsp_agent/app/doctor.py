"""The checks behind `doctor`: it tries what is set up here. No model is asked."""

import asyncio
from collections.abc import AsyncIterator, Callable
from pathlib import Path
from urllib.parse import urlsplit

from lsp_agent import process
from lsp_agent.app.listings import extension_lines
from lsp_agent.app.models import Models
from lsp_agent.app.test_runs import access_for_tests, runs_folder
from lsp_agent.app.trust import load_settings, without_needless_trust
from lsp_agent.checkers import Checks
from lsp_agent.checkers.doctor import check_up, packages_in_use
from lsp_agent.config import grants
from lsp_agent.config.endpoints import ANY_KEY, find_endpoint
from lsp_agent.config.home import Home
from lsp_agent.config.loader import Loaded
from lsp_agent.config.settings import Settings
from lsp_agent.core.billing import dollars
from lsp_agent.core.checks import CheckupLine
from lsp_agent.core.errors import ToolError, UserError, with_advice
from lsp_agent.core.messages import ContentPart, Fault, Prompt, Request, ToolSpec, Usage
from lsp_agent.core.questions import PermissionRequest
from lsp_agent.core.text import first_few
from lsp_agent.extensions import find_extensions
from lsp_agent.guidance.agents_md import InstructionFinder
from lsp_agent.guidance.skills import find_skills
from lsp_agent.guidance.sub_agents import find_sub_agents
from lsp_agent.mcp_client import Hub
from lsp_agent.permissions.rules import rule_on
from lsp_agent.project import Package, Workspace
from lsp_agent.project.private import PrivateEnvironments
from lsp_agent.sandbox import Access, Sandbox
from lsp_agent.system import host
from lsp_agent.testing import Suite, Tester, all_suites
from lsp_agent.workspace.snapshot import Snapshot
from lsp_agent.workspace.tree import Tree


class Doctor:
    """First gives the project's packages, which is quick, and then tries what they use."""

    def __init__(self, tree: Tree, home: Home, loaded: Loaded) -> None:
        self._root = tree.root
        self._snapshot = Snapshot(tree)
        self._home = home
        self._loaded = loaded
        private = PrivateEnvironments(tree.root, home.cache, lambda: loaded.settings)
        self._sandbox = Sandbox(tree.root, home, loaded.settings.sandbox, private)
        self.on_status: Callable[[str], None] = lambda _: None
        self.checks = Checks(
            tree.root, loaded.settings, home.cache, trusted=loaded.trusted, sandbox=self._sandbox
        )

    @classmethod
    async def of(cls, root: Path) -> "Doctor":
        home = Home.locate()
        tree = Tree(root)
        return cls(tree, home, await asyncio.to_thread(load_settings, home, tree, {}, {}))

    async def packages(self) -> tuple[Workspace, list[Package]]:
        """The model, and those of its packages that have code."""
        selection = await self.checks.selection(self._snapshot)
        return selection.workspace, await asyncio.to_thread(packages_in_use, selection, self._snapshot)

    async def findings(
        self, *, runs_tests: bool = True, tries_model: bool = False
    ) -> AsyncIterator[CheckupLine]:
        root, home, sandbox = self._root, self._home, self._sandbox
        loaded = await without_needless_trust(self._loaded, sandbox)
        settings = loaded.settings
        yield CheckupLine("project", str(root))
        yield CheckupLine(
            "settings", ", ".join(map(str, loaded.files)) or f"none; yours go in {home.settings}/config.toml"
        )
        yield CheckupLine(
            "trust", loaded.warning or ("trusted" if loaded.trusted else "not needed"), bool(loaded.warning)
        )
        yield await _sandbox(sandbox)
        if host.IS_WINDOWS:
            yield await asyncio.to_thread(_shell, root)
        async for finding in check_up(self.checks, self._snapshot, trusted=loaded.trusted):
            yield finding
        yield await _model(settings)
        if tries_model:
            self.on_status("Asking the model")
            yield await _model_trial(settings)
        for finding in await asyncio.to_thread(_guidance, root, home, settings):
            yield finding
        for line in await _extensions(root, home, loaded):
            yield CheckupLine(*line)
        yield CheckupLine("sessions", str(home.data / "sessions"))
        async for finding in self._tests(settings, runs_tests=runs_tests):
            yield finding

    async def _tests(self, settings: Settings, *, runs_tests: bool) -> AsyncIterator[CheckupLine]:
        """Runs each suite as a draft's would be. A found one that cannot run blocks nothing."""
        workspace = (await self.checks.selection(self._snapshot)).workspace
        suites = await asyncio.to_thread(all_suites, self._snapshot, workspace, settings)
        if not (settings.tests.enabled and suites):
            why = "no command was found; set tests.command" if settings.tests.enabled else "turned off"
            yield CheckupLine("tests", why)
            return
        tester = Tester(
            self._sandbox, workspace, settings.tests, runs_folder(self._home, self._root), self._permit
        )
        for suite in suites:
            if not runs_tests:
                yield CheckupLine("tests", f"{suite}: not tried")
                continue
            self.on_status(f"Running {suite}")
            try:
                run = await tester.try_out(self._snapshot, suite)
            except (ToolError, UserError) as trouble:
                yield CheckupLine("tests", f"{suite}: not tried. {trouble}")
                continue
            failing = f" ({', '.join(first_few(run.old_failures, 3))})" if run.old_failures else ""
            cause = "" if run.cause in run.detail else run.cause
            outcome = "it fails" if run.old_failures else "no result"
            if run.status == "passed":
                outcome = "it runs"
            if facts := "; ".join(filter(None, (run.detail + failing, cause))):
                outcome += f": {facts}"
            yield CheckupLine("tests", f"{suite}: {outcome}", suite.is_configured and run.status != "passed")

    async def _permit(self, suite: Suite | None) -> Access:
        """Nobody is asked here, so only what needs no approval runs."""
        assert suite
        settings = self._loaded.settings
        remembered = await asyncio.to_thread(grants.remembered, self._home, self._root, ())
        request = PermissionRequest(suite.command, confined=await self._sandbox.is_confined())
        ruling = await asyncio.to_thread(rule_on, request, settings.permissions, remembered)
        if ruling.action != "allow":
            raise UserError(f"It {' and '.join(ruling.reasons)}.")
        return await asyncio.to_thread(access_for_tests, settings, self._root, suite, remembered)


async def _extensions(root: Path, home: Home, loaded: Loaded) -> list[tuple[str, str, bool]]:
    found = await asyncio.to_thread(find_extensions, root, home.settings, loaded.settings, loaded.programs)
    hub = Hub(root, home.data / "oauth", warn=lambda _: None, ask=lambda _: asyncio.sleep(0))
    try:
        await hub.use(found.servers)
        return await extension_lines(found, hub, home)
    finally:
        await hub.use({})


def _shell(root: Path) -> CheckupLine:
    shell = process.shell_for(root)
    advice = "" if shell.is_posix else ". Hooks that are written for Bash need Git for Windows"
    return CheckupLine("shell", f"{shell.kind}, at {shell.program}{advice}")


async def _sandbox(sandbox: Sandbox) -> CheckupLine:
    if await sandbox.is_confined():
        return CheckupLine("sandbox", await sandbox.describe())
    cause = await sandbox.why_unconfined()
    return CheckupLine("sandbox", f"{await sandbox.describe()}, so each command needs approval. {cause}.")


def _guidance(root: Path, home: Home, settings: Settings) -> list[CheckupLine]:
    snapshot = Snapshot(Tree(root))
    library = find_skills(root, home.settings)
    finder = InstructionFinder(snapshot, home.settings, settings.approved_folders(root))
    names = ", ".join(found.name for found in finder.governing(snapshot.paths()))
    skipped = sum(problem.skipped for problem in library.problems)
    agents, unusable = find_sub_agents(root, home.settings)
    return [
        CheckupLine("AGENTS.md", names or "none; `lsp-agent init` drafts one"),
        *(CheckupLine("AGENTS.md", warning, is_problem=True) for warning in finder.warnings),
        CheckupLine(
            "skills",
            f"{len(library.skills):,} found, {skipped:,} skipped; see `lsp-agent skills`",
            bool(skipped),
        ),
        CheckupLine("sub-agents", ", ".join(agents)),
        *(CheckupLine("sub-agents", str(problem), is_problem=True) for problem in unusable),
        *(CheckupLine("not used", line) for line in dict.fromkeys(finder.unused)),
        *(
            CheckupLine("not used", f"the {kind} {each.name}: {', '.join(each.unused)}")
            for kind, found in (("skill", library.skills), ("sub-agent", agents.values()))
            for each in found
            if each.unused
        ),
    ]


async def _model(settings: Settings) -> CheckupLine:
    models = Models()
    try:
        if (endpoint := find_endpoint(settings)) is None:
            return CheckupLine(
                "model", with_advice("none, so only the checkers' own fixes are made.", ANY_KEY)
            )
        model = await models.get(endpoint)
    except UserError as error:
        return CheckupLine("model", str(error), is_problem=True)
    finally:
        await models.close()
    facts = (
        endpoint.id
        + (f" at {urlsplit(endpoint.base_url).netloc.rpartition('@')[2]}" if endpoint.base_url else ""),
        f"key from {endpoint.key_variable}" if endpoint.api_key else "no key",
        f"window of {model.window:,} tokens" if model.window else "window unknown",
        "price unknown" if model.price(Usage(input=1)) is None else "price known",
    )
    return CheckupLine("model", ", ".join(facts))


async def _model_trial(settings: Settings) -> CheckupLine:
    """One tiny request, which holds nothing of the project."""
    tool = ToolSpec(
        "ping", "Answers the user.", {"type": "object", "properties": {"word": {"type": "string"}}}
    )
    prompt = Prompt((ContentPart("history", 'Call the tool ping with the word "pong".'),))
    models = Models()
    try:
        if (endpoint := find_endpoint(settings)) is None:
            return CheckupLine("request", "not sent, as no model is set", is_problem=True)
        model = await models.get(endpoint)
        attempt = await model.attempt(
            Request(endpoint.id, "", (tool,), (prompt,), settings.effort), lambda _: None
        )
    except UserError as error:
        return CheckupLine("request", f"not sent: {error}", is_problem=True)
    finally:
        await models.close()
    if isinstance(result := attempt.result, Fault):
        return CheckupLine("request", with_advice(result.message, result.key), is_problem=True)
    if not any(call.name == tool.name for call in result.calls):
        return CheckupLine(
            "request", "the model answered, but called no tool, so it cannot edit", is_problem=True
        )
    return CheckupLine(
        "request", f"the model answered and called a tool ({dollars(model.price(attempt.usage))})"
    )
