"""The table of checkers, with what the settings add, change and turn off."""

from collections.abc import Mapping
from dataclasses import replace

from lsp_agent.checkers.spec import CheckerSpec, Sign
from lsp_agent.checkers.table import BUILT_IN
from lsp_agent.config.settings import CheckerSettings
from lsp_agent.core.errors import UserError


def checker_specs(settings: Mapping[str, CheckerSettings]) -> tuple[CheckerSpec, ...]:
    """All that a project could use. `choice.py` says which it does."""
    specs = {spec.name: spec for spec in BUILT_IN}
    for name, table in settings.items():
        if not table.enabled:
            specs.pop(name, None)
        elif name in specs or (table.command and table.extensions):
            specs[name] = _changed(specs.get(name) or _unknown(name, table), table)
        else:
            built_in = ", ".join(spec.name for spec in BUILT_IN)
            raise UserError(
                f"checkers.{name} is not built in ({built_in}), so it needs command and extensions."
            )
    return tuple(specs.values())


def _unknown(name: str, table: CheckerSettings) -> CheckerSpec:
    """Nothing says what a command does with the files, so it is taken to run them."""
    hooks = (Sign(".", loads_sources=True),) if table.kind == "command" else ()
    return CheckerSpec(name, (), (), hooks=hooks, kind=table.kind or "server")


def _changed(spec: CheckerSpec, table: CheckerSettings) -> CheckerSpec:
    spec = replace(spec, **table.model_dump(exclude={"enabled", "kind", "pattern"}, exclude_none=True))
    if table.pattern:
        spec = replace(spec, output=table.pattern)
    if table.options is not None:
        spec = replace(spec, configuration=table.options, adopted_by=())
    if table.command:
        spec = replace(spec, package=None, min_typescript=0)
    return replace(spec, markers=()) if "enabled" in table.model_fields_set else spec
