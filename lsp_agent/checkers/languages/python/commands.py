"""The Python checkers that run as commands."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from lsp_agent.checkers.command import CommandSpec, Invocation
from lsp_agent.checkers.languages.python import servers
from lsp_agent.checkers.languages.python.spec import PythonChecker
from lsp_agent.checkers.outputs import COMPILER_STYLE, Printed, lsp_item, matches
from lsp_agent.checkers.spec import Checker, NoAnswer, Result
from lsp_agent.core.checks import Diagnostic
from lsp_agent.project import Package
from lsp_agent.project.files import ProjectFiles, join
from lsp_agent.project.model import is_glob, relative
from lsp_agent.sandbox import Ran
from lsp_agent.symbols.paths import is_test
from lsp_agent.workspace.notebooks import notebook_in
from lsp_agent.workspace.snapshot import Snapshot


class _RunsPython(PythonChecker, CommandSpec):
    """It runs the environment's Python, to learn where the packages are."""

    def project_code(self, files: ProjectFiles, package: Package) -> list[str]:
        environment = package.environment
        is_inside = environment is not None and environment.is_relative_to(files.root)
        return [environment.relative_to(files.root).as_posix()] if environment and is_inside else []

    def named_files(self, invocation: Invocation) -> list[str]:
        """The files and folders that the project's command names."""
        check = invocation.checker.check
        if not check.names_files:
            return []
        if check.files.matching or check.files.not_matching or any(map(is_glob, check.files.include)):
            return ["{files}"]
        return [invocation.named(path) for path in check.files.include]

    def files(self, invocation: Invocation) -> list[str]:
        return replace(invocation, request=replace(invocation.request, whole=True)).files()


class Mypy(_RunsPython):
    name = "mypy"
    command = ("mypy",)
    install = "pip install mypy"
    least_version = "1.0"
    settings_files = ("mypy.ini", ".mypy.ini", "pyproject.toml", "setup.cfg")
    pattern = COMPILER_STYLE + r"(?:  \[(?P<code>[\w-]+)\])?$"
    encoding = "utf-8"

    def project_code(self, files: ProjectFiles, package: Package) -> list[str]:
        return [*self._with_plugins(files, package), *super().project_code(files, package)]

    def runs_sources(self, files: ProjectFiles, package: Package) -> bool:
        return bool(self._with_plugins(files, package))

    def arguments(self, invocation: Invocation) -> list[str]:
        check = invocation.checker.check
        names_modules = {"-p", "-m", "--package", "--module"} & set(invocation.flags())
        if check.names_files or names_modules or {"files", "packages", "modules"} & check.options.keys():
            return [*invocation.flags(), *self.named_files(invocation)]
        # Copies of modules would stop it, as would two packages that each have a folder of tests.
        nested = (re.escape(relative(path, check.folder)) + "/" for path in check.files.exclude)
        excluded = "|".join(["build/lib", "venv/", "env/(bin|Scripts)/", *nested])
        return [
            *invocation.flags(),
            "--exclude",
            f"^({excluded})",
            relative(check.files.include[0], check.folder),
        ]

    def output_arguments(self, invocation: Invocation) -> Sequence[str]:
        return (
            *("--python-executable", "{python}", "--no-install-types", "--show-error-codes"),
            *("--show-error-end", "--no-pretty", "--no-error-summary", "--no-color-output"),
        )

    def files(self, invocation: Invocation) -> list[str]:
        names = super().files(invocation)
        stubbed = {name.removesuffix("i") for name in names if name.endswith(".pyi")}
        return [name for name in names if name not in stubbed]

    def parse(self, invocation: Invocation, ran: Ran) -> Iterator[Printed]:
        """It complains of its settings on standard error, and goes on. Only what stops it there counts."""
        return matches(self.pattern, ran.output if ran.exit_code in (0, 1) else f"{ran.output}\n{ran.errors}")

    def retry_with(self, invocation: Invocation, ran: Ran) -> Sequence[str]:
        """Its cache keeps an error about a missing submodule after the file is back."""
        names = set(re.findall(r'Module "[\w.]+" has no attribute "(\w+)"', ran.output))
        steps = (step for path in invocation.snapshot.paths() for step in path.split("/"))
        return (
            ["--no-incremental"] if names and any(step.partition(".")[0] in names for step in steps) else []
        )

    def advice(self, ran: Ran) -> str:
        if "Duplicate module" in ran.output + ran.errors:
            return " (name its folders in `files` of its settings, or in checkers.mypy.command)"
        return ""

    def covers(self, checker: Checker, snapshot: Snapshot, path: str, result: Result) -> bool | None:
        """It also checks what the named files import, which is hardly ever a test."""
        if path not in checker.check.files and not is_test(path):
            return None
        return super().covers(checker, snapshot, path, result)

    def _with_plugins(self, files: ProjectFiles, package: Package) -> list[str]:
        named = [check.settings for check in package.checks if check.checker == self.name and check.settings]
        paths = dict.fromkeys([*files.above(package.path, *self.settings_files), *named])
        return [path for path in paths if re.search(r"(?i)plugins\W? *[=:]|\\u", files.text(path))]


class Pyright(_RunsPython):
    """A command, because basedpyright's server sometimes answers with nothing for a file that has errors."""

    name = "pyright"
    command: tuple[str, ...] = ("pyright",)
    variables = {"PYRIGHT_PYTHON_IGNORE_WARNINGS": "1"}  # or its wrapper on PyPI looks for a newer version
    install = "npm install --global pyright"
    least_version = "1.1.350"
    substitutes: tuple[str, ...] = ("basedpyright",)
    settings_files = ("pyproject.toml", "pyrightconfig*.json", "baseline.json")
    checks_files_alone = True
    probe_cost = 2
    encoding = "utf-16"

    def arguments(self, invocation: Invocation) -> list[str]:
        return [
            *invocation.flags(),
            *(self.named_files(invocation) if invocation.request.whole else ["{files}"]),
        ]

    def output_arguments(self, invocation: Invocation) -> Sequence[str]:
        return ("--outputjson", "--pythonpath", "{python}")

    def files(self, invocation: Invocation) -> list[str]:
        return invocation.files()

    def parse(self, invocation: Invocation, ran: Ran) -> Iterator[Printed]:
        if failure := re.search(r"(?m)^\S.*could not be parsed.*", f"{ran.output}\n{ran.errors}"):
            raise NoAnswer(f"failed: {failure[0].strip()}")
        for said in json.loads(ran.output[ran.output.index("{") :])["generalDiagnostics"]:
            parts = {"severity": said["severity"], "code": said.get("rule"), "message": said["message"]}
            yield said["file"], lsp_item(parts) | ({"range": said["range"]} if "range" in said else {})


class BasedPyright(Pyright):
    name = "basedpyright"
    command = ("basedpyright",)
    install = "pip install basedpyright"
    least_version = "1.13"
    substitutes = ()


class Pyrefly(_RunsPython):
    """A command, because its server does not check a file's dependents against unsaved text."""

    name = "pyrefly"
    command = ("pyrefly",)
    install = "pip install pyrefly"
    least_version = "0.40"
    settings_files = ("pyrefly.toml", "pyproject.toml")

    def arguments(self, invocation: Invocation) -> list[str]:
        return ["check", *invocation.flags(), *self.named_files(invocation)]

    def output_arguments(self, invocation: Invocation) -> Sequence[str]:
        return ("--output-format", "json", "--python-interpreter-path", "{python}")

    def parse(self, invocation: Invocation, ran: Ran) -> Iterator[Printed]:
        """All that it prints is at or above the severity that makes it fail."""
        for said in json.loads(ran.output)["errors"]:
            parts = {
                "line": said["line"],
                "column": said["column"],
                "end_line": said["stop_line"],
                "end_column": said["stop_column"] - 1,
                "code": said["name"],
                "message": said["concise_description"],
            }
            yield said["path"], lsp_item(parts)


def _line_in_file(text: str, cell: int, line: int) -> int:
    """The line of a notebook's JSON that holds a line of a cell. All three count from one."""
    notebook = notebook_in(text)
    if notebook is None or cell > len(notebook.cells):
        return 1
    numbers = notebook.source_lines(notebook.cells[cell - 1])[:line]
    return numbers[-1] + 1 if numbers else 1


class _Concise(PythonChecker, CommandSpec):
    """ty or ruff on files that their servers do not take. In a notebook, they count lines within a cell."""

    def parse(self, invocation: Invocation, ran: Ran) -> Iterator[Printed]:
        for said in re.finditer(self.pattern, ran.output):
            parts = {name: value for name, value in said.groupdict().items() if value}
            if "cell" in parts:
                notebook = invocation.snapshot.text(join(invocation.checker.check.folder, said["path"]))
                parts |= {"line": _line_in_file(notebook, int(said["cell"]), int(said["line"])), "column": 1}
            yield said["path"], lsp_item(parts)

    def covers(self, checker: Checker, snapshot: Snapshot, path: str, result: Result) -> bool:
        return path in checker.check.files


class TyOnFiles(_Concise):
    """A second opinion, on the files that are named, whatever the project's settings leave out."""

    name = "ty"
    key = "ty on files"
    command = ("ty",)
    bundled = "ty"
    pattern = (
        r"(?m)^(?P<path>.+?):(?:cell (?P<cell>\d+):)?(?P<line>\d+):(?P<column>\d+): "
        r"(?P<severity>\w+)\[(?P<code>[\w-]+)\] (?P<message>.*?)\r?$"
    )

    def files(self, invocation: Invocation) -> list[str]:
        present = (path for path in invocation.request.paths if invocation.snapshot.text(path))
        return sorted(map(invocation.named, present))

    def arguments(self, invocation: Invocation) -> list[str]:
        words = ["check", "--output-format", "concise", "--no-force-exclude", *invocation.flags()]
        if invocation.environment:
            words += ["--python", str(invocation.environment)]
        if roots := servers.search_paths(invocation.checker):
            words += ["--config", f"environment.root={json.dumps(roots, ensure_ascii=False)}"]
        for key, value in servers.analysis(invocation.checker).items():
            words += ["--config", f"analysis.{key}={json.dumps(value)}"]
        return [*words, "{files}"]


class TyOnNotebooks(TyOnFiles):
    key = "ty on notebooks"
    extensions = (".ipynb",)
    checks_files_alone = True

    def files(self, invocation: Invocation) -> list[str]:
        return invocation.files()


class RuffOnNotebooks(_Concise):
    name = "ruff"
    key = "ruff on notebooks"
    command = ("ruff",)
    bundled = "ruff"
    role = "lint"
    extensions = (".ipynb",)
    pattern = (
        r"(?m)^(?P<path>.+?):cell (?P<cell>\d+):(?P<line>\d+):\d+: "
        r"(?P<code>[\w-]+):? (?:\[\*\] )?(?P<message>.*?)\r?$"
    )

    def arguments(self, invocation: Invocation) -> list[str]:
        rules = [] if servers.is_adopted(invocation.checker) else ["--select", ",".join(servers.FAULTS_ONLY)]
        fixed = ("--output-format", "concise", "--no-cache", "--no-fix", "--force-exclude")
        return ["check", *fixed, *rules, *invocation.flags(), "{files}"]

    def parse(self, invocation: Invocation, ran: Ran) -> Iterator[Printed]:
        """With the severities that its server gives."""
        for name, item in super().parse(invocation, ran):
            yield name, item | {"severity": 1 if item["code"] in ("F821", "invalid-syntax") else 2}

    def fails(self, checker: Checker, warning: Diagnostic) -> bool:
        return servers.fails_ruff(checker, warning)
