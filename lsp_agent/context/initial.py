"""The initial context of a turn: code excerpts, diagnostics and the symbol map."""

import asyncio
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from lsp_agent.checkers import Checks
from lsp_agent.context.declarations import Modules
from lsp_agent.context.excerpts import Excerpts
from lsp_agent.context.git_state import git_state
from lsp_agent.context.libraries import libraries_text
from lsp_agent.context.lookups import Lookups
from lsp_agent.context.mentions import add_mentions, add_named_files, add_names, named_places
from lsp_agent.context.navigator import Navigator, without_standard
from lsp_agent.context.packages import packages_text
from lsp_agent.context.subject import Subject
from lsp_agent.core.checks import Diagnostic
from lsp_agent.core.draft import Shown
from lsp_agent.core.entries import Stepped
from lsp_agent.core.labels import labelled
from lsp_agent.core.messages import WHOLE_PLAN, ContentPart, Segment
from lsp_agent.core.tasks import Task
from lsp_agent.core.text import Location, digest
from lsp_agent.permissions import may_read
from lsp_agent.project import Workspace
from lsp_agent.project.libraries import is_in_a_library
from lsp_agent.project.private import Private
from lsp_agent.symbols.index import SymbolIndex
from lsp_agent.symbols.rendering import map_text
from lsp_agent.transcript import Transcript
from lsp_agent.transcript.feedback import attachment_part, diagnostics_text
from lsp_agent.workspace.snapshot import Snapshot

LOOKUP_SECONDS = 8.0  # then the symbol map stands in for a server that is still starting
_MAP_SECONDS = 2.0
MAX_DIAGNOSTICS = 30
_MAX_OTHERS = 5
_MAX_OPEN_FILES = 15
_MAP_SHARE = 0.25
_TEST_COMMAND = "the test command, which also runs by itself on your finished draft"


@dataclass(frozen=True)
class InitialContext:
    parts: tuple[ContentPart, ...]
    shown: tuple[Shown, ...]


async def gather_opening(
    snapshot: Snapshot,
    task: Task,
    transcript: Transcript,
    checks: Checks,
    index: SymbolIndex,
    budget: int,
    test_command: str | None = None,
    members: Sequence[str] = (),
    typed_from: Sequence[str] = (".",),
) -> InitialContext:
    """A fix knows where to look, so only an open task gets the overview of the project.

    `members` are the folders that the user works from. A path in their words is tried from each `typed_from`.
    """
    map_budget = 0 if task.targets else int(budget * _MAP_SHARE)
    private = await checks.private(snapshot)
    workspace, modules = private.workspace, Modules(snapshot, private)
    excerpts = Excerpts(snapshot, task.path_scope, budget - map_budget, private)
    lookups = Lookups(excerpts, lambda path: Navigator(modules, path, checks, index))
    targets = await _targets_now(snapshot, task, transcript, checks)
    live = [found for found in task.diagnostics if may_read(task.path_scope, found.path)][:MAX_DIAGNOSTICS]

    findings = "\n".join(entry.result for entry in transcript.untold if isinstance(entry, Stepped))

    def add_what_is_pointed_at() -> tuple[list[Subject], list[str]]:
        subjects = [*_subjects(task, targets, live, private)]
        subjects += map(Subject, named_places(_words(task), excerpts, snapshot, typed_from))
        subjects += map(Subject, named_places(findings, excerpts, snapshot))
        lookups.add_the_code_itself(subjects)
        mentioned = add_mentions(task.objective, excerpts, snapshot, index, typed_from)
        # The model has read what its own plan speaks of. It lacks only the files that it has not opened.
        is_own_plan = bool(task.steps and transcript.state.messages)
        if not is_own_plan:
            add_names(task.objective, excerpts, snapshot, index)
        known = transcript.state.seen if is_own_plan else ()
        mentioned += add_named_files(task.objective, excerpts, snapshot, typed_from, known)
        return subjects, mentioned

    subjects, mentioned = await asyncio.to_thread(add_what_is_pointed_at)
    nearby: list[Diagnostic] = []
    try:
        async with asyncio.timeout(LOOKUP_SECONDS):
            await lookups.add_what_it_depends_on(subjects[:MAX_DIAGNOSTICS])
            nearby = await _others_nearby(snapshot, checks, excerpts, targets)
    except TimeoutError:
        by_name = Lookups(excerpts, lambda path: Navigator(modules, path, None, index))
        by_name.involved = lookups.involved
        with suppress(TimeoutError):
            async with asyncio.timeout(_MAP_SECONDS):
                await by_name.add_what_it_depends_on(subjects[:MAX_DIAGNOSTICS])

    if task.selection:
        await asyncio.to_thread(excerpts.add_if_short, task.selection.path)
    overview: list[ContentPart] = []
    if map_budget and test_command and task.path_scope.editable:
        overview.append(_once("map", "test_command", labelled("output", test_command, of=_TEST_COMMAND)))
    if map_budget and (state := await git_state(snapshot.root, task.path_scope)):
        overview.append(_once("map", "git", labelled("git_state", state)))
    # The map is sent only once, since a follow-up's words say little about where to look.
    if map_budget and "map" not in transcript.state.sources:
        at_hand = [*mentioned, *([task.selection.path] if task.selection else []), *task.open_files]
        overview += await asyncio.to_thread(list, _packages(snapshot, task, workspace, members, at_hand))
        overview += await asyncio.to_thread(list, _map(snapshot, task, index, at_hand, map_budget))
    involved = [path for path in lookups.involved if may_read(task.path_scope, path)]
    if libraries := await libraries_text(snapshot, task.path_scope, involved):
        overview.append(
            _once("code", "libraries", labelled("output", libraries, of="the libraries involved"))
        )
    rendered = await asyncio.to_thread(
        lambda: [*excerpts.render(), *_plan(snapshot, task, transcript, budget)]
    )
    code = {part: shown for part, shown in rendered if not transcript.has(part)}
    parts = (
        *overview,
        *code,
        *_signatures(lookups.outside),
        *_from_the_editor(task),
        *_diagnostics(live, "in the editor"),
        *_diagnostics(nearby, "nearby"),
        *(replace(part, source="") for part in _diagnostics(targets, "to fix")),  # said at every turn
    )
    # No edit is bound to a library's file.
    shown = tuple(file for file in code.values() if not is_in_a_library(file.path))
    return InitialContext(tuple(part for part in parts if not transcript.has(part)), shown)


async def _targets_now(
    snapshot: Snapshot, task: Task, transcript: Transcript, checks: Checks
) -> list[Diagnostic]:
    """Earlier work may have mended or moved some."""
    if task.targets.confirmed and (snapshot.draft or transcript.state.messages):
        return [*(await checks.check(snapshot, task.targets)).remaining, *task.targets.unconfirmed]
    return [*task.targets.all]


def _subjects(
    task: Task, targets: Sequence[Diagnostic], live: Sequence[Diagnostic], private: Private
) -> Iterator[Subject]:
    here = task.selection
    selected = [
        found for found in live if here and here.path == found.path and here.range.touches(found.range)
    ]
    for found in (*targets, *selected):
        related = private.places_in_use(without_standard(found.related))
        yield Subject(Location(found.path, found.range), related, found.message)
    if here:
        yield Subject(here)


async def _others_nearby(
    snapshot: Snapshot, checks: Checks, excerpts: Excerpts, targets: Sequence[Diagnostic]
) -> list[Diagnostic]:
    """Errors that are no target, but stand in the same definition as one or say the same."""
    if not targets:
        return []
    found = (await checks.survey(snapshot, {target.path for target in targets})).diagnostics

    def home(diagnostic: Diagnostic) -> object:
        around = excerpts.home(Location(diagnostic.path, diagnostic.range))
        return diagnostic.path, around.range if around else diagnostic.range.start.line

    def related() -> list[Diagnostic]:
        places = {target.place for target in targets}
        homes = set(map(home, targets))
        messages = {target.message for target in targets}
        errors = (d for d in found if d.severity == "error" and d.place not in places)
        return [d for d in errors if d.message in messages or home(d) in homes][:_MAX_OTHERS]

    return await asyncio.to_thread(related)


def _plan(
    snapshot: Snapshot, task: Task, transcript: Transcript, budget: int
) -> Iterator[tuple[ContentPart, Shown]]:
    """The plan that is being revised, if the model does not know it as the user left it."""
    if not (task.is_plan and (path := transcript.state.plan)):
        return
    whole = Excerpts(snapshot, task.path_scope, budget)
    if path not in transcript.state.seen or whole.text(path) != transcript.state.plan_text:
        whole.add(path, range(len(whole.lines(path))))
    for part, shown in whole.render():  # after an undo, a version that was sent before is news again
        yield replace(part, source=WHOLE_PLAN, version=digest(part.text, transcript.state.plan_text)), shown


def _packages(
    snapshot: Snapshot, task: Task, workspace: Workspace, members: Sequence[str], at_hand: list[str]
) -> Iterator[ContentPart]:
    if text := packages_text(workspace, snapshot.paths(), task.path_scope, members, at_hand):
        yield _once("map", "packages", labelled("output", text, of="the project's packages"))


def _map(
    snapshot: Snapshot, task: Task, index: SymbolIndex, at_hand: list[str], budget: int
) -> Iterator[ContentPart]:
    ranked = index.rank(snapshot, _words(task), list(dict.fromkeys(at_hand)))
    if text := map_text([file for file in ranked if may_read(task.path_scope, file.path)], budget):
        yield _once("map", "map", labelled("symbol_map", text))


def _signatures(outside: Mapping[str, str]) -> Iterator[ContentPart]:
    for name, text in outside.items():
        yield _once("code", f"signature:{name}", labelled("output", text, signature_of=name))


def _from_the_editor(task: Task) -> Iterator[ContentPart]:
    if open_files := [path for path in task.open_files if may_read(task.path_scope, path)][:_MAX_OPEN_FILES]:
        yield _once("map", "open_files", labelled("open_files", "\n".join(sorted(open_files))))
    yield from map(attachment_part, task.attachments)


def _diagnostics(found: Sequence[Diagnostic], role: str) -> Iterator[ContentPart]:
    if found:
        text = labelled("diagnostics", diagnostics_text(found), role=role)
        yield _once("diagnostics", f"diagnostics:{role}", text)


def _words(task: Task) -> str:
    return "\n".join([task.objective, *(each.text for each in task.attachments)])


def _once(segment: Segment, source: str, text: str) -> ContentPart:
    return ContentPart(segment, text, source, digest(text))
