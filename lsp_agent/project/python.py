"""Python packages: their type checkers, ruff, formatters and tests."""

import os
import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from packaging.utils import canonicalize_name

from lsp_agent.core.messages import Json
from lsp_agent.project.command_lines import CommandLine, Flags, check_of, value_of, values_of
from lsp_agent.project.ecosystem import Ecosystem
from lsp_agent.project.environments import LOCAL_ENVIRONMENTS, find_environment
from lsp_agent.project.files import ProjectFiles, folder_of, join, string, strings, table, tables, upwards
from lsp_agent.project.model import Check, FileSet, Package, is_within, own_files, relative

TYPE_CHECKERS = ("mypy", "pyright", "basedpyright", "pyrefly", "ty")
_SETTINGS_FILES = {
    "mypy": ("mypy.ini", ".mypy.ini", "pyproject.toml", "setup.cfg"),
    "pyright": ("pyrightconfig.json", "pyproject.toml"),
    "basedpyright": ("pyproject.toml",),
    "pyrefly": ("pyrefly.toml", "pyproject.toml"),
    "ty": ("ty.toml", "pyproject.toml"),
    "ruff": (".ruff.toml", "ruff.toml", "pyproject.toml"),
}
_PYRIGHT_FLAGS = Flags(
    r"-p|--project|--pythonversion|--pythonplatform|--warnings|--skipunannotated|--level",
    r"-[ptv]|--(project|python\w+|level|typeshedpath|venvpath|verifytypes|createstub|threads|baselinefile)",
)
_FLAGS = {
    "mypy": Flags(
        r"-[pm]|--(no-)?(strict|(dis)?allow|warn|check|ignore|implicit|explicit|namespace|follow|local|extra"
        r"|(en|dis)able-error-code|always|scripts|python-version|platform|exclude|config|package|module)[\w-]*",
        r"-[pmcn]|--(config(-file)?|python-\w+|platform|exclude|follow-imports|(en|dis)able-[\w-]+|always-\w+"
        r"|package|module|cache-dir|[\w-]+-report|junit-\w+|output|num-workers|custom-[\w-]+)",
    ),
    "pyright": _PYRIGHT_FLAGS,
    "basedpyright": _PYRIGHT_FLAGS,
    "pyrefly": Flags(
        r"-c|--(config|python-version|python-platform|project-excludes|search-path|min-severity)",
        r"-[co]|--(config|python-[\w-]+|project-excludes|search-path|output[\w-]*|min-severity|baseline)",
    ),
    "ty": Flags(
        r"--(error|warn|ignore|python-version|python-platform|exclude|error-on-warning|exit-zero-on-warning)",
        r"-c|--(error|warn|ignore|python[\w-]*|exclude|project|config[\w-]*|output-format|extra-search-path)",
    ),
    "ruff": Flags(
        r"--(select|extend-select|ignore|extend-ignore|exclude|extend-exclude|config|preview|line-length"
        r"|target-version)",
        r"--((extend-)?(select|ignore|exclude)|config|line-length|output-\w+|target-version|(un)?fixable)",
    ),
}
_NO_VERDICT = {"--exit-zero", "--fix-only", "--diff", "--verifytypes", "--createstub", "--add-noqa"}
_REQUIREMENT_NAME = re.compile(r"(?m)^\s*([A-Za-z0-9][\w.-]*)")
_END_TO_END = re.compile(r"(.*/)?(tests?_)?(e2e|end_?(to|2)_?end|playwright|selenium)(_tests?)?(?=/)")
_ENVIRONMENT_DEPTH = 3  # how far down a folder counts as a package for having an environment and nothing else


class Python(Ecosystem):
    language = "python"

    def __init__(self, files: ProjectFiles, interpreter: str | None) -> None:
        super().__init__(files)
        self._interpreter = interpreter

    def folders(self) -> set[str]:
        return set(self._folders)

    @cached_property
    def _folders(self) -> set[str]:
        files = self.files
        settings = ("mypy.ini", ".mypy.ini", "pyrightconfig.json", "pyrefly.toml", "ty.toml", "*ruff.toml")
        found = files.folders_with("pyproject.toml", "pixi.toml", *settings)
        found |= files.folders_with("setup.py", "setup.cfg") - files.folders_with("__init__.py")
        found |= {folder for folder in files.snapshot.listing().folders if self._has_environment(folder)}
        # Such a list also stands in the docs and tests of a package, which are no packages themselves.
        for folder in sorted(files.folders_with("requirements*.txt", "environment.y*ml", "Pipfile")):
            is_aside = re.search(r"(^|/)(docs?|tests?|requirements|ci|\.\w+)(/|$)", folder)
            if not is_aside and found.isdisjoint(upwards(folder)):
                found.add(folder)
        return found | {"."}

    def checks_from(self, command: CommandLine) -> Iterator[Check]:
        name, words = command.program, command.words
        if name == "dmypy" and words[:1] == ("run",):
            name, words = "mypy", words[1:]
        elif name in ("ty", "ruff", "pyrefly"):
            if words[:1] != ("check",):
                return
            words = words[1:]
        if name not in _FLAGS or _NO_VERDICT & {word.partition("=")[0] for word in words}:
            return
        if check := check_of(self.files, replace(command, program=name, words=words), _FLAGS[name]):
            yield self._with_settings(self._beside_its_settings(check))

    def configured_checks(self, folder: str, commanded: Sequence[Check]) -> Iterator[Check]:
        for name in _SETTINGS_FILES:
            path = self._settings_in(folder, name)
            group = ("pyright", "basedpyright") if name.endswith("pyright") else (name,)
            runs = [check for check in commanded if check.checker in group]
            # One run of ruff reads the settings of every folder below it.
            is_run = any(
                check.settings == path or (name == "ruff" and is_within(folder, check.folder))
                for check in runs
            )
            is_replaced = name == "pyright" and self._settings_in(folder, "basedpyright")
            if not path or is_run or is_replaced:
                continue
            check = self._with_settings(Check(name, folder, FileSet((folder,)), source=path))
            if name == "mypy" and not {"files", "packages", "modules"} & check.options.keys():
                yield from self._for_each_package(check)
            else:
                yield check

    def package(self, folder: str, commands: Sequence[CommandLine]) -> Package:
        pyproject = self.files.toml(join(folder, "pyproject.toml"))
        name = table(pyproject, "project").get("name") or table(pyproject, "tool", "poetry").get("name")
        return Package(
            folder,
            self.language,
            canonicalize_name(string(name)),
            environment=find_environment(self.files, folder, self._interpreter),
            formatters=self._formatters(folder, commands),
            tests=self._tests(folder),
            import_roots=self._import_roots(folder, pyproject),
        )

    def default_checks(self, package: Package, above: Sequence[Check]) -> Iterator[Check]:
        """ty judges where nothing else does. A package that a check above it leaves out stays left out."""
        checks = [*package.checks, *above]
        if not any(check.checker in TYPE_CHECKERS for check in checks):
            yield default_ty(package.path, self._folders)
        # ruff also advises on the files that the project does not lint, by its rules if it has any.
        settings = next(filter(None, (self._settings_in(up, "ruff") for up in upwards(package.path))), "")
        named_in = [
            p for p in self.files.above(package.path, "pyproject.toml") if "ruff" in self.files.text(p)
        ]
        runs = [check.source for check in checks if check.checker == "ruff"]
        yield Check("ruff", settings=settings or next(iter([*named_in, *runs]), ""))

    def dependencies(self, package: Package, others: Sequence[Package]) -> Iterator[Package]:
        names = self._requirements(package.path)
        listed = "\n".join(map(self.files.text, self.files.inside(package.path, "requirements*.txt")))
        paths = {join(package.path, path) for path in re.findall(r"(?m)^(?:-e +)?(\.[\w./-]*)", listed)}
        return (other for other in others if other.name in names or other.path in paths)

    def _for_each_package(self, check: Check) -> Iterator[Check]:
        """With no word on what to check, mypy gets one package at a time: two may share a module name."""
        for folder in sorted(self._folders):
            nearest = next((up for up in upwards(folder) if self._settings_in(up, check.checker)), None)
            own = own_files(folder, self._folders)
            has_code = not own.exclude or any(path in own for path in self.files.named("*.py"))
            if nearest == check.folder and has_code:
                # Examples share module names too, and are seldom meant.
                aside = [join(folder, name) for name in self._folders_aside(folder)]
                yield replace(check, files=replace(own, exclude=(*own.exclude, *aside)))

    def _folders_aside(self, folder: str) -> list[str]:
        names = ("doc", "docs", "example", "examples", "samples")
        return [name for name in names if self.files.exists(join(folder, name))]

    def _import_roots(self, folder: str, pyproject: Json) -> tuple[str, ...]:
        tools = table(pyproject, "tool")
        pytest = table(tools, "pytest", "ini_options") or table(tools, "pytest")
        declared = [
            *_listed(pytest, "pythonpath"),
            *_listed(self.files.ini(join(folder, "pytest.ini")).get("pytest"), "pythonpath"),
            *_listed(self._options(self._settings_in(folder, "mypy"), "mypy"), "mypy_path"),
            *strings(table(tools, "setuptools", "packages", "find").get("where")),
            *strings(table(tools, "setuptools", "package-dir").get("")),
            *(string(each.get("from")) for each in tables(table(tools, "poetry").get("packages"))),
        ]
        roots = (join(folder, name) for name in (*declared, "src", "."))
        return tuple(root for root in dict.fromkeys(roots) if self.files.exists(root))

    def _has_environment(self, folder: str) -> bool:
        if not folder or folder.count("/") >= _ENVIRONMENT_DEPTH:
            return False
        markers = (f"{self.files.root}/{folder}/{name}/pyvenv.cfg" for name in LOCAL_ENVIRONMENTS)
        return any(map(os.path.exists, markers))

    def _settings_in(self, folder: str, checker: str) -> str:
        """The file in a folder that configures a checker, if one does."""
        for path in self.files.inside(folder, *_SETTINGS_FILES[checker]):
            if self._options(path, checker) is not None:
                return path
        return ""

    def _options(self, path: str, checker: str) -> Json | None:
        if path.endswith("pyproject.toml"):
            tools = table(self.files.toml(path), "tool")
            return table(tools, checker) if checker in tools else None
        if path.endswith(".json"):
            return self.files.json(path)
        if checker != "mypy":
            return self.files.toml(path)
        if path.endswith(".toml"):
            return table(self.files.toml(path), "tool", "mypy")
        sections = self.files.ini(path)
        overrides = [section for name, section in sections.items() if name.startswith("mypy-")]
        return {**sections["mypy"], "overrides": overrides} if "mypy" in sections else None

    def _beside_its_settings(self, check: Check) -> Check:
        """`mypy backend/app`, from a root with no settings for mypy, is taken to mean those of backend/."""
        if not check.names_files or check.arguments or self._settings_in(check.folder, check.checker):
            return check
        for folder in upwards(check.files.folders[0]):
            holds_all = all(is_within(path, folder) for path in check.files.folders)
            if holds_all and is_within(folder, check.folder) and self._settings_in(folder, check.checker):
                return replace(check, folder=folder)
        return check

    def _with_settings(self, check: Check) -> Check:
        names = ("basedpyright", "pyright") if check.checker == "basedpyright" else (check.checker,)
        found = ((self._settings_in(up, name), name) for up in upwards(check.folder) for name in names)
        path, name = next((each for each in found if each[0]), ("", check.checker))
        if name == "basedpyright":  # that file wins over any table
            path = next(iter(self.files.inside(folder_of(path), "pyrightconfig.json")), path)
        flags = ("-p", "--project") if name.endswith("pyright") else ("-c", "--config", "--config-file")
        if (named := value_of(check.arguments, *flags)) and self.files.exists(join(check.folder, named)):
            path = join(check.folder, named)
            path = self._settings_in(path, name) or path
        options = (self._options(path, name) if path else None) or {}
        check = replace(check, settings=path, options=options)
        if not check.names_files:
            check = replace(check, files=self._configured_files(check))
        return replace(check, warnings_fail=_warnings_fail(check))

    def _configured_files(self, check: Check) -> FileSet:
        options = check.options
        base = folder_of(check.settings) if check.settings else check.folder
        if check.checker == "mypy":
            base = check.folder
            flagged = values_of(check.arguments, "-p", "--package", "-m", "--module")
            modules = flagged or _listed(options, "packages") + _listed(options, "modules")
            names = [self._module_path(base, module) for module in modules] or _listed(options, "files")
        else:
            source = table(options, "src") or options
            names = strings(source.get("include") or source.get("project-includes"))
        names = [name.replace("$MYPY_CONFIG_FILE_DIR", ".") for name in names]
        return FileSet(tuple(join(base, name) for name in names) or (check.folder,))

    def _module_path(self, folder: str, module: str) -> str:
        stem = module.replace(".", "/")
        endings = (f"/{stem}/__init__.py", f"/{stem}.py")
        found = (path for path in self.files.named("*.py") if f"/{path}".endswith(endings))
        inside = [path.removesuffix("/__init__.py") for path in found if is_within(path, folder)]
        for name in (stem, f"src/{stem}"):  # a namespace package
            if self.files.exists(join(folder, name)):
                return name
        return relative(min(inside, key=len), folder) if inside else "."

    def _formatters(self, folder: str, commands: Sequence[CommandLine]) -> tuple[str, ...]:
        for parent in upwards(folder):
            runs = [command for command in commands if command.folder == parent]
            tools = table(self.files.toml(join(parent, "pyproject.toml")), "tool")
            if "black" in tools or any(command.program == "black" for command in runs):
                return ("black",)
            # Many use ruff only for lint.
            ruff = self._settings_in(parent, "ruff")
            has_table = ruff and "format" in (self._options(ruff, "ruff") or {})
            if has_table or any((run.program, *run.words[:1]) == ("ruff", "format") for run in runs):
                return ("ruff format",)
        return ()

    def _tests(self, folder: str) -> str | None:
        files = self.files
        own = own_files(folder, self._folders)
        tests = [path for path in files.named("test_*.py", "*_test.py", "tests.py") if path in own]
        end_to_end = {found[0] for path in tests if (found := _END_TO_END.match(relative(path, folder)))}
        tests = [path for path in tests if not _END_TO_END.match(relative(path, folder))]
        if not tests:
            return None
        pytest = shlex.join(["pytest", *(f"--ignore={name}" for name in sorted(end_to_end))])
        settings = files.above(folder, "pyproject.toml", "setup.cfg", "tox.ini", "requirements*.txt")
        has_own_files = files.above(folder, "pytest.ini", "pytest.toml", "conftest.py", "tests/conftest.py")
        if has_own_files or any("pytest" in files.text(path) for path in settings):
            return pytest
        if files.inside(folder, "manage.py"):
            return "python manage.py test"
        if "unittest" not in files.text(tests[0]):
            return pytest
        start = relative(folder_of(tests[0]), folder)
        is_importable = start == "." or files.inside(folder_of(tests[0]), "__init__.py")
        return "python -m unittest" if is_importable else f"python -m unittest discover -s {start}"

    def _requirements(self, folder: str) -> set[str]:
        pyproject = self.files.toml(join(folder, "pyproject.toml"))
        poetry = table(pyproject, "tool", "poetry")
        groups = [
            table(pyproject, "project").get("dependencies"),
            *table(pyproject, "project", "optional-dependencies").values(),
            *table(pyproject, "dependency-groups").values(),
            *([*table(group, "dependencies")] for group in (poetry, *table(poetry, "group").values())),
            *map(self.files.text, self.files.inside(folder, "requirements*.txt")),
        ]
        lines = "\n".join(line for group in groups for line in strings(group))
        return set(map(canonicalize_name, _REQUIREMENT_NAME.findall(lines)))


def default_ty(folder: str, packages: Iterable[str]) -> Check:
    return Check("ty", folder, own_files(folder, packages))


def _warnings_fail(check: Check) -> bool:
    """Whether the command exits with an error when it has only warnings."""
    options = check.options
    if check.checker == "ty":
        is_lenient = table(options, "terminal").get("error-on-warning") is False
        by_default = not is_lenient and "--exit-zero-on-warning" not in check.arguments
        return by_default or "--error-on-warning" in check.arguments
    if check.checker == "basedpyright" and value_of(check.arguments, "--level") != "error":
        is_strictest = options.get("typeCheckingMode", "recommended") in ("recommended", "all")
        return "--warnings" in check.arguments or bool(options.get("failOnWarnings", is_strictest))
    return check.checker == "ruff" or "--warnings" in check.arguments


def _listed(options: object, key: str) -> list[str]:
    """mypy takes a list, or one string with commas."""
    return [name for line in strings(table(options).get(key)) for name in re.findall(r"[^,\s]+", line)]
