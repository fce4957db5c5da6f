"""A first AGENTS.md and a test command, from the project model and the packages' manifests."""

import re
import shlex
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import PurePosixPath

from lsp_agent.core.text import counted
from lsp_agent.project import Check, Package, Workspace
from lsp_agent.project.files import ProjectFiles, join, string, table
from lsp_agent.project.model import relative
from lsp_agent.symbols.languages import language_of
from lsp_agent.symbols.paths import is_secondary
from lsp_agent.workspace.snapshot import Snapshot

_TASKS = ("install", "build", "test", "check", "lint", "typecheck", "format", "fmt")
_LANGUAGE_NAMES = {
    "cpp": "C++",
    "csharp": "C#",
    "javascript": "JavaScript",
    "php": "PHP",
    "shellscript": "shell",
    "typescript": "TypeScript",
    "typescriptreact": "TypeScript",
}
_PYTHON_RUNNERS = {"uv.lock": "uv run ", "poetry.lock": "poetry run ", "pdm.lock": "pdm run "}
_NODE_RUNNERS = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "bun.lock": "bun", "bun.lockb": "bun"}
_WITH_A_CHECK_COMMAND = ("ruff", "ty", "pyrefly")
_BUILDS = {"go": "go build ./...", "rust": "cargo build"}
# The tools that the model does not cover, by the file that shows that they are in use.
_OTHER_COMMANDS = {
    "tox.ini": ("tox",),
    ".flake8": ("flake8",),
    "pom.xml": ("mvn test",),
    "gradlew": ("./gradlew test",),
    "CMakeLists.txt": ("cmake -B build", "cmake --build build"),
    ".rspec": ("bundle exec rspec",),
    ".pre-commit-config.yaml": ("pre-commit run --all-files",),
}
_MAX_FOLDERS = 8


def starter_text(snapshot: Snapshot, workspace: Workspace) -> str:
    files = ProjectFiles(snapshot)
    packages = _main_packages(snapshot, workspace)
    folders = [*dict.fromkeys([".", *(package.path for package in packages)])][:_MAX_FOLDERS]
    about = table(files.toml("pyproject.toml"), "project") or files.json("package.json")

    commands: list[str] = []
    for folder in folders:
        quoted = [f"`{command}`" for command in dict.fromkeys(_commands(files, folder, packages))]
        if folder == ".":
            commands += quoted
        elif quoted:
            commands.append(f"In `{folder}/`: {', '.join(quoted)}")
    sections = {
        "Commands": commands,
        "Layout": [*_layout(snapshot, workspace, packages)],
        "Conventions": [*_conventions(files, folders, packages)],
    }
    parts = [f"# {_one_line(about.get('name')) or snapshot.root.name}", _one_line(about.get("description"))]
    parts += (f"## {title}\n\n- " + "\n- ".join(lines) for title, lines in sections.items() if lines)
    return "\n\n".join(filter(None, parts)) + "\n"


def command_for_tests(snapshot: Snapshot, workspace: Workspace) -> str | None:
    """A test command to propose, where no package has one that runs by itself."""
    if any(package.tests for package in _main_packages(snapshot, workspace)):
        return None
    files = ProjectFiles(snapshot)
    commands = (*_tasks(files, "."), *_other_commands(files, "."))
    return next((command for command in commands if command.endswith((" test", "rspec"))), None)


def _main_packages(snapshot: Snapshot, workspace: Workspace) -> list[Package]:
    """Those with code or tests, the outermost first. Examples and fixtures are left out."""
    with_code = {workspace.package_of(path) for path in snapshot.paths()}
    in_use = (each for each in workspace.packages if each in with_code or each.tests)
    main = (package for package in in_use if not is_secondary(f"{package.path}/any"))
    return sorted(main, key=lambda package: len(PurePosixPath(package.path).parts))


def _commands(files: ProjectFiles, folder: str, packages: Sequence[Package]) -> Iterator[str]:
    yield from _tasks(files, folder)
    scripts = table(files.json(join(folder, "package.json")), "scripts")
    manager = _runner(files, folder, _NODE_RUNNERS) or "npm"
    yield from (f"{manager} run {task}" for task in _TASKS if task in scripts)

    for package in packages:
        prefix = _runner(files, folder, _PYTHON_RUNNERS) if package.language == "python" else ""
        if package.path == folder:
            if package.language in _BUILDS:
                yield _BUILDS[package.language]
            if package.tests:
                yield prefix + package.tests
            if "black" in package.formatters:
                yield f"{prefix}black ."
        if package.language == "python":
            own = (check for check in package.checks if check.source and check.folder == folder)
            yield from (prefix + _command_line(check) for check in own)
    yield from _other_commands(files, folder)


def _runner(files: ProjectFiles, folder: str, by_lock_file: Mapping[str, str]) -> str:
    locks = files.above(folder, *by_lock_file)
    return by_lock_file[PurePosixPath(locks[0]).name] if locks else ""


def _tasks(files: ProjectFiles, folder: str) -> Iterator[str]:
    for file, runner in (("Makefile", "make"), ("justfile", "just")):
        targets = re.findall(r"^([\w-]+)\s*:(?!=)", files.text(join(folder, file)), re.MULTILINE)
        yield from (f"{runner} {task}" for task in _TASKS if task in targets)


def _other_commands(files: ProjectFiles, folder: str) -> Iterator[str]:
    for name, commands in _OTHER_COMMANDS.items():
        if files.inside(folder, name):
            yield from commands


def _command_line(check: Check) -> str:
    """How a user would type a Python checker's run."""
    words = [check.checker, "check"] if check.checker in _WITH_A_CHECK_COMMAND else [check.checker]
    names_its_own = {"files", "packages", "modules"} & check.options.keys() or {"-p", "-m"} & {
        *check.arguments
    }
    needs_paths = check.checker == "ruff" or (check.checker == "mypy" and not names_its_own)
    paths = check.files.include if check.names_files or needs_paths else ()
    return " ".join(
        [shlex.join([*words, *check.arguments]), *(relative(path, check.folder) for path in paths)]
    )


def _layout(snapshot: Snapshot, workspace: Workspace, packages: Sequence[Package]) -> Iterator[str]:
    """The largest packages and top folders, with their languages."""
    members = {package.path: package for package in packages if package.path != "."}
    folders: dict[str, Counter[str]] = {}
    for path in snapshot.paths():
        language = language_of(path)
        if language is None or path.startswith("."):
            continue
        parts = PurePosixPath(path).parts[:-1]
        top = "/".join(parts[: 2 if parts[:1] in (("src",), ("packages",)) else 1]) or "."
        parents = (parent.as_posix() for parent in PurePosixPath(path).parents)
        folder = next((parent for parent in parents if parent in members), top)
        name = _LANGUAGE_NAMES.get(language.name, language.name.capitalize())
        folders.setdefault(folder, Counter())[name] += 1
    for folder in sorted(sorted(folders, key=lambda name: -folders[name].total())[:_MAX_FOLDERS]):
        kinds = ", ".join(counted(count, f"{name} file") for name, count in folders[folder].most_common(2))
        used = workspace.dependencies[members[folder]] if folder in members else ()
        uses = f"; uses {', '.join(f'`{other.path}/`' for other in used)}" if used else ""
        yield f"`{folder}/`: {kinds}{uses}"


def _conventions(files: ProjectFiles, folders: Sequence[str], packages: Sequence[Package]) -> Iterator[str]:
    places: dict[str, list[str]] = {}
    for folder in folders:
        for convention in _conventions_in(files, folder, packages):
            places.setdefault(convention, []).append(folder)
    for convention, where in places.items():
        yield convention if "." in where else f"In {', '.join(f'`{each}/`' for each in where)}: {convention}"
    guides = ("CONTRIBUTING.md", "CONTRIBUTING.rst", ".github/CONTRIBUTING.md", ".editorconfig")
    yield from (f"Follow `{guide}`." for guide in guides if files.text(guide))


def _conventions_in(files: ProjectFiles, folder: str, packages: Sequence[Package]) -> Iterator[str]:
    pyproject = files.toml(join(folder, "pyproject.toml"))
    if version := _one_line(table(pyproject, "project").get("requires-python")):
        yield f"Python {version}"
    if version := _one_line(table(files.json(join(folder, "package.json")), "engines").get("node")):
        yield f"Node {version}"
    widths = (table(pyproject, "tool", name).get("line-length") for name in ("ruff", "black"))
    if width := next(filter(None, widths), None):
        yield f"Lines are at most {width} characters."
    checks = (check for package in packages if package.path == folder for check in package.checks)
    if any(check.options.get("strict") or "--strict" in check.arguments for check in checks):
        yield "Types are checked strictly."


def _one_line(value: object) -> str:
    return " ".join(string(value).split())
