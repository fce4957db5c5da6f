"""The commands that a project writes down: in package scripts, task runners, pre-commit and CI files.

The files are read and never run, so a command that is put together at run time is missed.
"""

import ast
import re
import warnings
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from lsp_agent.core.messages import Json
from lsp_agent.project.command_lines import NAMES_A_PROGRAM, CommandLine, command_of, commands_in
from lsp_agent.project.files import ProjectFiles, join, string, strings, table, tables
from lsp_agent.project.model import OTHER_LINTERS, FileSet, is_within

_ASSIGNMENT = re.compile(r"(?m)^[ ]*(?:export +)?(\w+) *([:?+]?)= *(.*?)\s*$")
_VARIABLE = re.compile(r"\$\((\w+)\)|\$\{(\w+)\}|\$(\w+)|\{\{ *(\w+) *\}\}")
_ALL_ARGUMENTS = re.compile(r'"?\$[@*]"?')
# What the hooks of the tools' own repositories run, with the arguments that they have by default.
_HOOKS = {
    "mypy": ("mypy", "--ignore-missing-imports --scripts-are-modules"),
    "pyright": ("pyright", ""),
    "basedpyright": ("basedpyright", ""),
    "pyrefly-check": ("pyrefly check", ""),
    "ty": ("ty check", ""),
    "ruff": ("ruff check", ""),
    "ruff-check": ("ruff check", ""),
    "ruff-format": ("ruff format", ""),
    "black": ("black", ""),
    "eslint": ("eslint", ""),
    "biome-check": ("biome lint", ""),
    "biome-lint": ("biome lint", ""),
    "biome-ci": ("biome lint", ""),
    **{name: (name, "") for name in OTHER_LINTERS},
}


def project_commands(files: ProjectFiles, folders: Iterable[str]) -> list[CommandLine]:
    """The runs of checkers and formatters that these folders' files and the CI files hold."""
    readers = {
        ("package.json",): _package_scripts,
        ("pyproject.toml", "hatch.toml", "pixi.toml"): _toml_tasks,
        ("Makefile", "makefile", "GNUmakefile", "[jJ]ustfile", ".justfile"): _recipes,
        ("tox.ini",): _tox_ini,
        ("tox.toml",): _tox_toml,
        ("noxfile.py",): _nox,
        (".pre-commit-config.y*ml",): _pre_commit,
    }
    folders = sorted({".", *folders})
    found: list[CommandLine] = []
    for globs, read in readers.items():
        for folder in folders:
            for path in _relevant(files, folder, *globs):
                found += read(files, path, folder)
    for folder in folders:
        for path in _relevant(files, join(folder, "scripts"), "lint*", "check*", "type*", "mypy*"):
            if path.endswith(".sh") or "." not in path.rpartition("/")[2]:
                found += commands_in(_expanded(files.text(path), files.text(path)), folder, path)
    for path in _relevant(files, ".github/workflows", "*.yml", "*.yaml"):
        found += _github_workflow(files.yaml(path), path)
    for path in _relevant(files, ".", ".gitlab-ci.yml"):
        found += _gitlab_pipeline(files.yaml(path), path)
    return [each for command in found for each in _in_each_member(files, command)]


def _in_each_member(files: ProjectFiles, command: CommandLine) -> list[CommandLine]:
    if not command.is_for_each_member:
        return [command]
    below = (folder for folder in files.folders_with("package.json") if is_within(folder, command.folder))
    return [replace(command, folder=folder) for folder in sorted(below) if folder != command.folder]


def _relevant(files: ProjectFiles, folder: str, *globs: str) -> list[str]:
    return [path for path in files.inside(folder, *globs) if NAMES_A_PROGRAM.search(files.text(path))]


def _expanded(script: str, definitions: str) -> str:
    """The script with the variables that have a plain value filled in."""
    values: dict[str, str] = {}
    for name, operator, written in _ASSIGNMENT.findall(definitions):
        earlier = values.get(name, "") if operator == "+" else ""
        values[name] = " ".join([earlier, written.strip("\"'")]).strip()

    def value(found: re.Match[str]) -> str:
        name = next(filter(None, found.groups()))
        return values.get(name, f"${{{name}}}")

    for _ in range(3):  # a value may name other variables
        script = _VARIABLE.sub(value, script)
    return _ALL_ARGUMENTS.sub("", re.sub(r"\$\(wildcard ([^()]*)\)", r"\1", script))


def _package_scripts(files: ProjectFiles, path: str, folder: str) -> Iterator[CommandLine]:
    for script in table(files.json(path), "scripts").values():
        yield from commands_in(string(script).replace("$INIT_CWD", "."), folder, path)


def _toml_tasks(files: ProjectFiles, path: str, folder: str) -> Iterator[CommandLine]:
    """A tool's own file holds what its table in pyproject.toml would."""
    tool = path.rpartition("/")[2].removesuffix(".toml")
    tools = table(files.toml(path), "tool") if tool == "pyproject" else {tool: files.toml(path)}
    task_tables = [
        table(tools, "pdm", "scripts"),
        table(tools, "poe", "tasks"),
        table(tools, "taskipy", "tasks"),
        table(tools, "pixi", "tasks"),
        *(table(feature, "tasks") for feature in table(tools, "pixi", "feature").values()),
        *(table(environment, "scripts") for environment in table(tools, "hatch", "envs").values()),
    ]
    for task in (task for tasks in task_tables for task in tasks.values()):
        lines = strings(task) or [
            line for key in ("cmd", "shell", "composite") for line in strings(table(task).get(key))
        ]
        yield from commands_in(_with_default_arguments("\n".join(lines)), folder, path)
    yield from _tox_tables(table(tools, "tox"), path, folder)


def _recipes(files: ProjectFiles, path: str, folder: str) -> Iterator[CommandLine]:
    """Each line of a recipe has a shell of its own. One that starts with `-` may fail."""
    text = re.sub(r"\\\r?\n", " ", files.text(path))
    for line in re.findall(r"(?m)^[ \t]+@?([^-\s].*)", text):
        yield from commands_in(_expanded(line, text), folder, path)


def _with_default_arguments(line: str) -> str:
    """tox and Hatch write the user's arguments as `{posargs:default}` and `{args:default}`."""
    line = re.sub(r"\{(toxinidir|tox_root|root)\}", ".", line).replace("{/}", "/")
    return re.sub(r"\{(?:pos)?args:?([^{}]*)\}", r"\1", line)


def _tox_ini(files: ProjectFiles, path: str, folder: str) -> Iterator[CommandLine]:
    sections = files.ini(path)

    def value(reference: re.Match[str]) -> str:
        return " ".join(string(table(sections, reference[1]).get(reference[2])).split()) or "$unknown"

    for section in sections.values():
        start = join(folder, _with_default_arguments(section.get("changedir") or "."))
        lines = re.sub(r"(?m)^[\w,!{}.-]+: +", "", section.get("commands") or "")  # conditions on factors
        lines = re.sub(r"\{\[([^\]]+)\](\w+)\}", value, lines)
        yield from commands_in(_with_default_arguments(lines), start, path)


def _tox_toml(files: ProjectFiles, path: str, folder: str) -> Iterator[CommandLine]:
    return _tox_tables(files.toml(path), path, folder)


def _tox_tables(tox: Json, path: str, folder: str) -> Iterator[CommandLine]:
    for environment in (table(tox, "env_run_base"), *table(tox, "env").values()):
        commands = table(environment).get("commands")
        for parts in commands if isinstance(commands, list) else ():
            words = []
            for part in parts if isinstance(parts, list) else ():
                words += strings(part) or strings(table(part).get("default"))
            words = [word for word in map(_with_default_arguments, words) if word]
            if command := command_of(words, folder, path):
                yield command


def _nox(files: ProjectFiles, path: str, folder: str) -> Iterator[CommandLine]:
    try:
        with warnings.catch_warnings(action="ignore"):  # of odd escapes in its strings
            nodes = [*ast.walk(ast.parse(files.text(path)))]
    except (SyntaxError, ValueError, RecursionError):
        return
    values = {ast.unparse(node.targets[0]): node.value for node in nodes if isinstance(node, ast.Assign)}
    for node in nodes:
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) and node.func.attr == "run":
            words = [word for argument in node.args for word in _literal_words(argument, values)]
            if command := command_of(words, folder, path):
                yield command


def _literal_words(node: ast.expr, values: Mapping[str, ast.expr]) -> list[str]:
    match node:
        case ast.Constant(value=str(word)):
            return [word]
        case ast.List(elts=items) | ast.Tuple(elts=items):
            return [word for item in items for word in _literal_words(item, values)]
        case ast.Starred(value=inner) | ast.BoolOp(values=[*_, inner]):  # `session.posargs or FILES`
            return _literal_words(inner, values)
        case ast.Name(id=name) if name in values:
            return _literal_words(values[name], {other: v for other, v in values.items() if other != name})
        case ast.Attribute(attr="posargs"):
            return []
    return ["$unknown"]


def _pre_commit(files: ProjectFiles, path: str, folder: str) -> Iterator[CommandLine]:
    config = files.yaml(path)
    for hook in (hook for repo in tables(config.get("repos")) for hook in tables(repo.get("hooks"))):
        entry, default_arguments = _HOOKS.get(string(hook.get("id")), ("", ""))
        arguments = strings(hook["args"]) if "args" in hook else default_arguments.split()
        if "entry" in hook:
            entry = string(hook["entry"])
            arguments = strings(hook.get("args"))
        elif entry == "mypy" and hook.get("additional_dependencies"):
            arguments.append("--ignore-missing-imports")  # the hook has stubs that the project may lack
        passed = _hook_files(config, hook, folder)
        if strings(hook.get("stages")) == ["manual"] or passed is None:
            continue
        inner = re.fullmatch(r"(?:ba)?sh -c (['\"])(.*)\1( --)?", entry.strip(), re.DOTALL)
        for command in commands_in(inner[2] if inner else entry, folder, path):
            gets_files = not inner and string(hook.get("pass_filenames")).lower() != "false"
            words = (*command.words, *arguments)
            yield replace(command, words=words, passed_files=passed if gets_files else None)


def _hook_files(config: Json, hook: Json, folder: str) -> FileSet | None:
    """None if pre-commit would refuse the hook's patterns."""
    matching = string(hook.get("files") or config.get("files"))
    excluded = [string(holder["exclude"]) for holder in (config, hook) if holder.get("exclude")]
    # `(?x)` may stand only at the start, so it becomes a group of its own in the union.
    groups = [f"(?x:{each.strip()[4:]}\n)" if each.strip().startswith("(?x)") else each for each in excluded]
    not_matching = "|".join(groups)
    try:
        re.compile(matching)
        re.compile(not_matching)
    except (re.error, OverflowError, RecursionError):
        return None
    return FileSet((folder,), matching=matching, not_matching=not_matching)


def _github_workflow(workflow: Json, path: str) -> Iterator[CommandLine]:
    for job in map(table, table(workflow, "jobs").values()):
        defaults = table(workflow, "defaults", "run") | table(job, "defaults", "run")
        for step in tables(job.get("steps")):
            if "true" not in (job.get("continue-on-error"), step.get("continue-on-error")):
                folder = join(".", string((defaults | step).get("working-directory")))
                script = re.sub(r"\$\{\{.*?\}\}", "$unknown", string(step.get("run")))
                yield from commands_in(script, folder, path)


def _gitlab_pipeline(pipeline: Json, path: str) -> Iterator[CommandLine]:
    for job in map(table, pipeline.values()):
        if job.get("allow_failure") != "true":
            lines = [*strings(job.get("before_script")), *strings(job.get("script"))]
            yield from commands_in("\n".join(lines), ".", path)
