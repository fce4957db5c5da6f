"""ty and ruff, which come with lsp-agent and run as servers."""

import os
import re
from pathlib import Path

from lsp_agent.checkers.languages.python.spec import PythonChecker
from lsp_agent.checkers.lsp.spec import ServerSpec
from lsp_agent.checkers.spec import Checker, Result, version_numbers
from lsp_agent.core.checks import Diagnostic
from lsp_agent.core.messages import Json
from lsp_agent.project.command_lines import value_of, values_of
from lsp_agent.project.environments import site_packages
from lsp_agent.project.files import strings, table
from lsp_agent.project.model import relative
from lsp_agent.workspace.snapshot import Snapshot

FAULTS_ONLY = ["E9", "F"]
_LONG_TIME_DEFAULTS = ["E4", "E7", "E9", "F"]
_DYNAMIC_LIBRARIES = ("django", "rest_framework", "mongoengine", "peewee")


class Ty(PythonChecker, ServerSpec):
    name = "ty"
    command = ("ty", "server")
    bundled = "ty"
    least_version = "0.0.20"
    settings_files = ("pyproject.toml", "ty.toml", ".gitignore", ".ignore")
    checks_files_alone = True
    reports_workspace = True
    validates_settings = True
    hears_of_changes = True
    noise = ("Searched in the following paths", "info:   ", "https://")

    def accepts(self, program: Path) -> bool:
        return _is_recent(program, self.name, self.least_version)

    def folder(self, checker: Checker) -> str:
        return checker.check.folder

    def initialization_options(self, checker: Checker) -> Json:
        if self.options is not None:
            return self.options
        # In a workspace that it trusts, ty may run uv, which can build and run the project's code.
        return {**self.configuration(checker), "untrustedWorkspace": True, "logLevel": "warn"}

    def configuration(self, checker: Checker) -> Json:
        if self.options is not None:
            return self.options
        check, inline = checker.check, {}
        rules = {
            rule: level
            for level in ("error", "warn", "ignore")
            for rule in values_of(check.arguments, f"--{level}")
        }
        flagged = {
            key: value_of(check.arguments, f"--{key}") for key in ("python-version", "python-platform")
        }
        environment: Json = {key: value for key, value in flagged.items() if value}
        if roots := search_paths(checker):
            environment["root"] = roots
        excluded = [relative(path, check.folder) for path in check.files.exclude]
        excluded += values_of(check.arguments, "--exclude")
        for key, value in (
            ("rules", rules),
            ("environment", environment),
            ("analysis", analysis(checker)),
            ("src", excluded and {"exclude": excluded}),
        ):
            if value:
                inline[key] = value
        return {"diagnosticMode": "workspace", **({"configuration": inline} if inline else {})}

    def environment_variables(self, environment: Path | None) -> dict[str, str]:
        """Left to itself, ty may settle on the environment that it came in, which holds our dependencies."""
        if environment is None:
            return {}
        if (environment / "pyvenv.cfg").is_file():
            return {"VIRTUAL_ENV": str(environment)}
        if (environment / "conda-meta").is_dir():
            return {
                "CONDA_PREFIX": str(environment),
                "CONDA_DEFAULT_ENV": environment.name,
                "VIRTUAL_ENV": "",
            }
        return {"PATH": os.pathsep.join([str(environment / "bin"), str(environment), *os.get_exec_path()])}

    def needs_checkout(self, snapshot: Snapshot) -> bool:
        """What it finds through a symlink it reads from the disk, as another file."""
        linked = map(snapshot.listing().other_names, filter(self.handles, snapshot.overlays()))
        return any(linked) or super().needs_checkout(snapshot)

    def covers(self, checker: Checker, snapshot: Snapshot, path: str, result: Result) -> bool | None:
        is_spoken_of = any(found.path == path for found in result.diagnostics)
        return is_spoken_of or super().covers(checker, snapshot, path, result)

    def is_unreadable(self, diagnostic: Diagnostic) -> bool:
        return diagnostic.code == "io"


class Ruff(PythonChecker, ServerSpec):
    name = "ruff"
    command = ("ruff", "server")
    bundled = "ruff"
    least_version = "0.5.3"
    role = "lint"
    settings_files = ("pyproject.toml", "ruff.toml", ".ruff.toml")
    hears_of_changes = True

    def accepts(self, program: Path) -> bool:
        return _is_recent(program, self.name, self.least_version)

    def initialization_options(self, checker: Checker) -> Json:
        if self.options is not None:
            return self.options
        arguments = checker.check.arguments
        flags = {"select": "--select", "extendSelect": "--extend-select", "ignore": "--ignore"}
        lint: Json = {key: rules for key, flag in flags.items() if (rules := _rules(arguments, flag))}
        if ignored := _rules(arguments, "--extend-ignore"):
            lint["ignore"] = [*lint.get("ignore", ()), *ignored]
        if "--preview" in arguments:
            lint["preview"] = True
        if not is_adopted(checker):
            lint["select"] = FAULTS_ONLY
        settings: Json = {"logLevel": "warn", **({"lint": lint} if lint else {})}
        if value_of(arguments, "--config") and checker.check.settings:
            settings["configuration"] = str(checker.workspace.root / checker.check.settings)
        elif version := value_of(arguments, "--target-version"):
            settings["configuration"] = {"target-version": version}
        if (length := value_of(arguments, "--line-length")) and length.isdecimal():
            settings["lineLength"] = int(length)
        if excluded := _rules(arguments, "--exclude") + _rules(arguments, "--extend-exclude"):
            settings["exclude"] = excluded
        return {"settings": settings}

    def configuration(self, checker: Checker) -> Json:
        return self.options or {}

    def installed_stamp(self, checker: Checker, environment: Path | None) -> object:
        return None

    def fails(self, checker: Checker, warning: Diagnostic) -> bool:
        return fails_ruff(checker, warning)


def is_adopted(checker: Checker) -> bool:
    """ruff's defaults would restyle a project that never chose them."""
    return bool(checker.check.source or checker.check.settings)


def fails_ruff(checker: Checker, warning: Diagnostic) -> bool:
    """ruff's default rules have grown. Ours cannot tell which of the new ones the project's version has."""
    check = checker.check
    lint = {**check.options, **table(check.options, "lint")}
    is_own = checker.program is not None and checker.program.parent.parent == checker.package.environment
    if is_own or "select" in lint or "extend" in lint or _rules(check.arguments, "--select"):
        return True
    added = [*strings(lint.get("extend-select")), *_rules(check.arguments, "--extend-select")]
    prefixes = "|".join(
        re.escape(rule) + ("" if rule[-1:].isdigit() else r"\d") for rule in _LONG_TIME_DEFAULTS + added
    )
    return "ALL" in added or bool(re.match(prefixes, warning.code))


def search_paths(checker: Checker) -> list[str]:
    """Where a package's own imports start, if ty is our choice and would not find them all by itself."""
    check, package, workspace = checker.check, checker.package, checker.workspace
    used = sorted(workspace.used_by(package), key=lambda each: each.path)
    is_usual = package.path == "." and not used and set(package.import_roots) <= {"src", "."}
    if check.source or is_usual:
        return []
    above = (folder for folder in ("src", ".") if (workspace.root / folder).is_dir())
    folders = dict.fromkeys([*(root for each in (package, *used) for root in each.import_roots), *above])
    return [relative(folder, check.folder) for folder in folders]


def analysis(checker: Checker) -> Json:
    """Where ty is our choice, it passes over installed libraries that no checker can follow without stubs.

    Their classes get fields and managers at run time, so right code such as `Order.objects` would fail.
    """
    folders = site_packages(checker.package.environment)

    def is_installed(name: str) -> bool:
        return any((folder / name).exists() or (folder / f"{name}.py").exists() for folder in folders)

    own = checker.workspace.root / checker.package.path
    libraries = (name for name in _DYNAMIC_LIBRARIES if is_installed(name) and not (own / name).exists())
    modules = [f"{name}.**" for name in libraries if not is_installed(f"{name}-stubs")]
    return {"replace-imports-with-any": modules} if modules and not checker.check.source else {}


def _rules(arguments: tuple[str, ...], flag: str) -> list[str]:
    return [rule for value in values_of(arguments, flag) for rule in value.split(",") if rule]


def _is_recent(program: Path, name: str, least: str) -> bool:
    """By the environment's own record of it. A project may pin a version with no server to speak of."""
    records = (
        path for folder in site_packages(program.parent.parent) for path in folder.glob(f"{name}-*.dist-info")
    )
    return all(version_numbers(record.name) >= version_numbers(least) for record in records)
