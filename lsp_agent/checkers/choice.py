"""Which checkers judge a project: those that its own settings name, as far as they can run here.

The choice is made on the user's files. A draft does not pick its judge.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from lsp_agent.checkers.configured import checker_specs
from lsp_agent.checkers.formatting import FORMATTERS
from lsp_agent.checkers.layout import Layout, typescript_version
from lsp_agent.checkers.python_environment import OWN_ENVIRONMENTS
from lsp_agent.checkers.spec import CheckerSpec, Sign, Tool
from lsp_agent.checkers.table import BUILT_IN
from lsp_agent.config.settings import Settings
from lsp_agent.workspace.snapshot import Snapshot
from lsp_agent.workspace.tree import Tree

NEEDS_TRUST = "until you run `lsp-agent trust`"
UNSANDBOXED = ", also where there is no sandbox"
_BUILT_IN = {spec.name for spec in BUILT_IN}
_ENVIRONMENTS = tuple(Sign(f"{name}/pyvenv.cfg") for name in OWN_ENVIRONMENTS)


@dataclass(frozen=True)
class Absent:
    spec: CheckerSpec
    reason: str  # it follows the checker's name in a sentence

    def __str__(self) -> str:
        return f"{self.spec.name} {self.reason}"


@dataclass(frozen=True)
class Lineup:
    specs: tuple[CheckerSpec, ...]
    absent: tuple[Absent, ...] = ()  # the project uses these too

    def named(self, name: str) -> CheckerSpec | None:
        return next((spec for spec in self.specs if spec.name == name), None)

    def type_checkers(self, path: str) -> list[CheckerSpec]:
        return [spec for spec in self.specs if spec.role == "types" and spec.handles(path)]

    def navigator(self, path: str) -> CheckerSpec | None:
        servers = (spec for spec in self.specs if spec.kind == "server" and spec.role != "lint")
        return next((spec for spec in servers if spec.handles(path)), None)

    def concerned(self, paths: Iterable[str]) -> list[CheckerSpec]:
        paths = list(paths)
        return [spec for spec in self.specs if spec.role != "navigation" and any(map(spec.reads, paths))]


def choose(layout: Layout, specs: Iterable[CheckerSpec], *, trusted: bool, confined: bool) -> Lineup:
    specs = tuple(specs)
    used = [spec for spec in specs if not spec.markers or layout.found(spec.markers)]
    chosen: dict[str, CheckerSpec] = {}
    absent: list[Absent] = []
    for rivals in dict.fromkeys(spec.rivals or spec.name for spec in used):
        group = [spec for spec in used if (spec.rivals or spec.name) == rivals]
        located = [_locate(layout, spec, trusted=trusted, confined=confined) for spec in group]
        if usable := [found for found in located if isinstance(found, CheckerSpec)]:
            best = min(usable, key=lambda s: (s.kind != "server", not _is_inside(s.program, layout.root)))
            chosen[best.name] = best
        else:
            reasons = (found for found in located if isinstance(found, Absent))
            absent.append(min(reasons, key=lambda found: NEEDS_TRUST not in found.reason))
    for spec in specs:
        if spec.stands_in and spec not in used:
            others = (other for other in chosen.values() if other.name in _BUILT_IN and other.role == "types")
            is_needed = not any(other.handles(spec.extensions[0]) for other in others)
            found = _locate(layout, spec, trusted=trusted, confined=confined)
            if isinstance(found, CheckerSpec):
                chosen[spec.name] = found if is_needed else replace(found, role="navigation")
    return Lineup(tuple(chosen[spec.name] for spec in specs if spec.name in chosen), tuple(absent))


def hooks_of(tool: Tool) -> tuple[Sign, ...]:
    return (*tool.hooks, *_ENVIRONMENTS) if isinstance(tool, CheckerSpec) and tool.runs_python else tool.hooks


def project_programs(tree: Tree, settings: Settings) -> list[str]:
    """What trust would let checkers and formatters run, a line for each. This blocks."""
    layout = Layout(Snapshot(tree))
    checkers = choose(layout, checker_specs(settings.checkers), trusted=True, confined=False).specs
    formatters = (tool for tool in FORMATTERS if layout.found(tool.markers))
    return sorted({line for tool in (*checkers, *formatters) for line in _described(layout, tool)})


def _described(layout: Layout, tool: Tool) -> Iterator[str]:
    own = layout.own_program(tool)
    name = own.relative_to(layout.root).as_posix() if own else Path(tool.command[0]).name
    hooks = [path for path in layout.found(hooks_of(tool)) if path != "."]
    # A workspace's members come and go, and allow nothing that its top does not.
    shallowest = [path for path in hooks if path.count("/") == min(other.count("/") for other in hooks)]
    if hooks and (own or layout.users_program(tool)):
        code = ", ".join(path.removesuffix("/pyvenv.cfg") for path in shallowest)
        is_confinable = not own and isinstance(tool, CheckerSpec) and tool.kind == "command"
        yield f"{name} with {code}{UNSANDBOXED * is_confinable}"
    elif own:
        yield name


def _locate(layout: Layout, spec: CheckerSpec, *, trusted: bool, confined: bool) -> CheckerSpec | Absent:
    own = layout.own_program(spec)
    program = (own if trusted else None) or layout.users_program(spec)
    if program and spec.min_typescript and typescript_version(program) < spec.min_typescript:
        return Absent(spec, f"is older than version {spec.min_typescript}")
    if own and not program:
        return Absent(spec, f"is the project's own program, and does not run {NEEDS_TRUST}")
    if not program:
        how = f" ({spec.install})" if spec.install else ""
        missing = Absent(spec, f"is not installed: {spec.command[0]} was not found{how}")
        # One that the user asked for by name must not be missed quietly. It stays, and gives no answer.
        return missing if spec.markers else spec
    if not (trusted or (confined and spec.kind == "command")) and (hooks := layout.found(hooks_of(spec))):
        through = "" if hooks[0] == "." else f" ({hooks[0].removesuffix('/pyvenv.cfg')})"
        return Absent(spec, f"would run the project's code{through}, and does not {NEEDS_TRUST}")
    if spec.adopted_by and not layout.found(spec.adopted_by):
        spec = replace(spec, options=spec.modest_options)
    return replace(spec, program=program)


def _is_inside(program: Path | None, root: Path) -> bool:
    return program is not None and program.is_relative_to(root)
