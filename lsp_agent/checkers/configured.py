"""The built-in checkers, with what the settings add, change and turn off."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePath

from lsp_agent.checkers.command import CommandSpec
from lsp_agent.checkers.languages import LANGUAGES
from lsp_agent.checkers.lsp.spec import ServerSpec
from lsp_agent.checkers.spec import CheckerSpec, any_of
from lsp_agent.config.settings import CheckerSettings
from lsp_agent.core.errors import UserError
from lsp_agent.project import Package
from lsp_agent.project.files import ProjectFiles


@dataclass(frozen=True, eq=False)
class Specs:
    """All that a project could use. `selection.py` says which it does."""

    by_key: Mapping[str, CheckerSpec]
    demanded: tuple[str, ...]  # by the settings, whether or not a file of the project names them
    in_the_root: tuple[str, ...]  # their command says what to check, from the root
    mentioned: frozenset[str]  # the names and programs of the checkers that the settings add or turn off

    def reads(self, path: str) -> bool:
        """Whether a change to this file could change a verdict."""
        return path.endswith(self._endings) or bool(self._settings_files.match(path.rpartition("/")[2]))

    @cached_property
    def _endings(self) -> tuple[str, ...]:
        return tuple({ending for spec in self.by_key.values() for ending in (*spec.extensions, *spec.inputs)})

    @cached_property
    def _settings_files(self) -> re.Pattern[str]:
        return any_of(tuple({glob for spec in self.by_key.values() for glob in spec.settings_files}))


class _AddedCommand(CommandSpec):
    """Nothing says what it does with the files, so it is taken to run them."""

    def project_code(self, files: ProjectFiles, package: Package) -> list[str]:
        return ["."]

    def runs_sources(self, files: ProjectFiles, package: Package) -> bool:
        return True


def checker_specs(settings: Mapping[str, CheckerSettings]) -> Specs:
    specs = [kind() for language in LANGUAGES.values() for kind in language.checkers]
    for spec in specs:
        spec.key = spec.key or spec.name
    built_in = {spec.name: spec for spec in specs if spec.key == spec.name}
    demanded, in_the_root = [], []
    for name, table in settings.items():
        if not table.enabled:
            specs = [spec for spec in specs if spec.name != name]
            continue
        if name in built_in:
            spec = built_in[name]
        elif table.command and table.extensions:
            spec = _AddedCommand() if table.kind == "command" else ServerSpec()
            spec.name = spec.key = name
            specs.append(spec)
        else:
            known = ", ".join(built_in)
            raise UserError(f"checkers.{name} is not built in ({known}), so it needs command and extensions.")
        _apply(table, spec)
        if name not in built_in or "enabled" in table.model_fields_set:
            demanded.append(name)
        if (
            isinstance(spec, CommandSpec)
            and table.command
            and table.command[1:]
            and "{file}" not in table.command
        ):
            in_the_root.append(name)
    programs = (PurePath(word).stem for table in settings.values() for word in table.command or ())
    by_key = {spec.key: spec for spec in specs}
    return Specs(by_key, tuple(demanded), tuple(in_the_root), frozenset((*settings, *programs)))


def _apply(table: CheckerSettings, spec: CheckerSpec) -> None:
    """The keys of the table are named like the attributes that they replace."""
    for name, value in table.model_dump(exclude={"enabled", "kind"}, exclude_none=True).items():
        setattr(spec, name, value)
    if table.command:
        spec.bundled = None
        spec.is_configured = True
