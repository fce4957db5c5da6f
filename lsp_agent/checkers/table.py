"""The checkers, as data. A new one is a row here, or a table in the settings."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from lsp_agent import process
from lsp_agent.config.settings import CheckerSettings
from lsp_agent.core.errors import UserError
from lsp_agent.core.messages import Json


@dataclass(frozen=True)
class CheckerSpec:
    name: str
    command: tuple[str, ...]
    extensions: tuple[str, ...]
    role: Literal["types", "lint"] = "types"
    package: str | None = None  # our own dependency that holds the program; None looks on PATH
    settings_files: tuple[str, ...] = ()  # a change to one of these restarts it
    options: Json = field(default_factory=dict)  # sent on starting
    configuration: Json = field(default_factory=dict)  # the answer when it asks for its settings
    reports_project: bool = False  # `workspace/diagnostic` covers every file; otherwise each is opened
    probe: str = "\n)(\n"  # added to a file with no diagnostics, to see whether it is checked at all
    unreadable_code: str | None = None  # how it reports a file that is not UTF-8
    noise: tuple[str, ...] = ()  # lines of a message that are dropped, by a part of their text

    def handles(self, path: str) -> bool:
        return path.endswith(self.extensions)

    def is_settings(self, path: str) -> bool:
        return path.rpartition("/")[2] in self.settings_files

    def program(self, project: Path) -> Path | None:
        name = self.command[0]
        if self.package:
            return process.bundled_program(self.package, name)
        if Path(name).name == name:
            return process.program_on_path(name, project)
        return project / name if (project / name).is_file() else None


BUILT_IN = (
    CheckerSpec(
        name="ty",
        command=("ty", "server"),
        extensions=(".py", ".pyi"),
        package="ty",
        settings_files=("pyproject.toml", "ty.toml", ".gitignore", ".ignore"),
        # In a workspace that it trusts, ty may run uv, which can build and run the project's code.
        options={"diagnosticMode": "workspace", "untrustedWorkspace": True, "logLevel": "warn"},
        configuration={"diagnosticMode": "workspace"},
        reports_project=True,
        probe='\n\n_probe: int = "" if _probe_undefined else len()\n',
        unreadable_code="io",
        noise=("Searched in the following paths", "info:   ", "https://"),
    ),
    CheckerSpec(
        name="ruff",
        command=("ruff", "server"),
        extensions=(".py", ".pyi"),
        role="lint",
        package="ruff",
        settings_files=("pyproject.toml", "ruff.toml", ".ruff.toml"),
        options={"settings": {"logLevel": "warn"}},
    ),
)


def checker_specs(settings: Mapping[str, CheckerSettings]) -> tuple[CheckerSpec, ...]:
    specs = {spec.name: spec for spec in BUILT_IN}
    for name, table in settings.items():
        if name not in specs and not (table.command and table.extensions):
            built_in = ", ".join(spec.name for spec in BUILT_IN)
            raise UserError(
                f"checkers.{name} is not built in ({built_in}), so it needs command and extensions."
            )
        if not table.enabled:
            specs.pop(name, None)
            continue
        spec = specs.get(name, CheckerSpec(name, (), ()))
        changes = table.model_dump(exclude={"enabled"}, exclude_none=True)
        specs[name] = replace(spec, **changes, package=None if table.command else spec.package)
    return tuple(specs.values())
