"""Reads the dependencies that a manifest or a lock file names. A malformed file names none."""

import ast
import configparser
import json
import re
import tomllib
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Literal

import yaml
from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from lsp_agent.core import plain_yaml
from lsp_agent.project.files import ProjectFiles, string, strings, table, tables
from lsp_agent.project.model import Language

PYTHON_LOCKS = ("uv.lock", "poetry.lock", "pdm.lock", "Pipfile.lock")
NODE_LOCKS = ("pnpm-lock.yaml", "yarn.lock", "bun.lock", "npm-shrinkwrap.json", "package-lock.json")
_REQUIREMENTS = re.compile(r"(^|/)(requirements/[^/]+|[^/]*(requirements|constraints)[^/]*)\.(txt|in)$")

# A limit, such as a constraint or a peer dependency, only says which version to use if one is installed.
Role = Literal["required", "limit", "locked"]


@dataclass(frozen=True, order=True)
class Dependency:
    name: str
    wanted: str  # a PEP 508 requirement, an npm range, a locked version, or else a source as it is written
    role: Role = "required"
    extra: str = ""
    group: str = ""


def manifest_language(path: str) -> Language | None:
    """The language whose dependencies a file names, if it is a manifest or a lock file."""
    name = path.rpartition("/")[2]
    if name in ("package.json", "pnpm-workspace.yaml", *NODE_LOCKS):
        return "typescript"
    return "python" if name in _READERS or is_requirements_file(path) else None


def is_requirements_file(path: str) -> bool:
    return path.endswith((".txt", ".in")) and bool(_REQUIREMENTS.search(path))


def is_lock(path: str) -> bool:
    return path.rpartition("/")[2] in (*PYTHON_LOCKS, *NODE_LOCKS)


def dependencies_in(files: ProjectFiles, path: str) -> frozenset[Dependency]:
    return parse_dependencies(path, files.text(path))


@lru_cache(maxsize=1024)
def parse_dependencies(path: str, text: str) -> frozenset[Dependency]:
    name = path.rpartition("/")[2]
    try:
        found = frozenset(_READERS.get(name, _requirements_file)(text))
    except (ValueError, SyntaxError, RecursionError, configparser.Error, yaml.YAMLError):
        return frozenset()
    if name.startswith("constraints"):
        return frozenset(replace(each, role="limit") for each in found)
    return found


def requirement_of(text: str) -> Requirement | None:
    with suppress(InvalidRequirement):
        return Requirement(text)
    return None


def _required(lines: Iterable[str], role: Role = "required", **place: str) -> Iterator[Dependency]:
    for line in lines:
        if requirement := requirement_of(line.strip()):
            yield Dependency(canonicalize_name(requirement.name), str(requirement), role, **place)


def _requirements_file(text: str) -> Iterator[Dependency]:
    for written in re.sub(r"\\\r?\n", " ", text).splitlines():
        line = re.split(r"(?:^|\s)#|\s--(?:hash|config-settings)", written)[0].strip()
        source = re.sub(r"^(-e|--editable)\s+", "", line)
        if requirement_of(line):
            yield from _required([line])
        elif re.match(r"[\w+]+://|\.{1,2}/\w", source):
            named = re.search(r"egg=([\w.-]+)", source)
            yield Dependency(canonicalize_name(named[1]) if named else source, source)


def _pyproject(text: str) -> Iterator[Dependency]:
    pyproject = tomllib.loads(text)
    project = table(pyproject, "project")
    uv = table(pyproject, "tool", "uv")
    found = [*_required(strings(project.get("dependencies")))]
    for extra, lines in table(project, "optional-dependencies").items():
        found += _required(strings(lines), extra=extra)
    groups = table(pyproject, "dependency-groups") | table(pyproject, "tool", "pdm", "dev-dependencies")
    for group, lines in groups.items():
        found += _required(strings(lines), group=group)
    found += _required(strings(uv.get("dev-dependencies")), group="dev")
    for key in ("constraint-dependencies", "override-dependencies"):
        found += _required(strings(uv.get(key)), "limit")
    own_name = canonicalize_name(string(project.get("name")))
    yield from (each for each in found if each.name != own_name)

    for name, source in table(uv, "sources").items():
        if not table(source).get("workspace"):
            yield Dependency(canonicalize_name(name), json.dumps(source, default=str), "limit")
    poetry = table(pyproject, "tool", "poetry")
    sections = [poetry, *map(table, table(poetry, "group").values())]
    for listed in (table(poetry, "dev-dependencies"), *(table(each, "dependencies") for each in sections)):
        yield from _by_name({name: wanted for name, wanted in listed.items() if name != "python"})


def _conda_environment(text: str) -> Iterator[Dependency]:
    """conda also installs programs, so its own entries count only where a Python package has their name."""
    entries = table(plain_yaml.load(text)).get("dependencies")
    for section in tables(entries):
        yield from _required(strings(section.get("pip")))
    for entry in strings(entries):
        exact = re.sub(r"(?<![<>=!])=([\w.]*\w)(\.\*|=.*)?$", r"==\1.*", entry.rpartition("::")[2])
        yield from _required([exact], "limit")


def _pixi(text: str) -> Iterator[Dependency]:
    pixi = tomllib.loads(text)
    yield from _by_name(table(pixi, "pypi-dependencies"))
    yield from (replace(each, role="limit") for each in _by_name(table(pixi, "dependencies")))


def _by_name(listed: dict[str, object]) -> Iterator[Dependency]:
    """Read the tables of Poetry and Pipenv, in which a version may be written as npm writes it."""
    for name, wanted in listed.items():
        version = string(table(wanted).get("version", wanted))
        if version.startswith("^") or re.match(r"~\d", version):
            version = _bounds(version)
        elif version[:1].isdigit():
            version = f"=={version}"
        extras = ",".join(strings(table(wanted).get("extras")))
        line = f"{name}[{extras}]{version.removeprefix('*')}"
        if version and requirement_of(line):
            yield from _required([line], "limit" if table(wanted).get("optional") else "required")
        else:
            yield Dependency(canonicalize_name(name), json.dumps(wanted, default=str))


def _bounds(version: str) -> str:
    """Turn ^1.2 or ~1.2 into a pair of comparisons."""
    lowest = version[1:].strip()
    numbers = re.findall(r"\d+", lowest)[:3]
    kept = 2
    if version.startswith("^"):
        kept = next((place for place, number in enumerate(numbers, 1) if int(number)), 3)
    return f">={lowest},=={'.'.join(numbers[:kept])}.*"


def _pipfile(text: str) -> Iterator[Dependency]:
    for section in ("packages", "dev-packages"):
        yield from _by_name(table(tomllib.loads(text), section))


def _setup_cfg(text: str) -> Iterator[Dependency]:
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    parser.read_string(text)
    return _required(parser.get("options", "install_requires", fallback="").splitlines())


def _setup_py(text: str) -> Iterator[Dependency]:
    """Only a list that is written out is read."""
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.keyword) and node.arg == "install_requires":
            yield from _required(strings(ast.literal_eval(node.value)))


def _python_lock(text: str) -> Iterator[Dependency]:
    for package in tables(tomllib.loads(text).get("package")):
        source = table(package, "source")
        if not {"editable", "virtual"} & source.keys():  # those are the project's own
            commit = string(source.get("git") or source.get("resolved_reference"))
            version = f"{string(package.get('version'))} {commit}".strip()
            yield Dependency(canonicalize_name(string(package.get("name"))), version, "locked")


def _pipfile_lock(text: str) -> Iterator[Dependency]:
    for section in ("default", "develop"):
        for name, entry in table(json.loads(text), section).items():
            if version := string(table(entry).get("version")):
                yield Dependency(canonicalize_name(name), version.removeprefix("=="), "locked")


def _package_json(text: str) -> Iterator[Dependency]:
    manifest = table(json.loads(text))
    for key in ("dependencies", "devDependencies"):
        yield from _ranges(table(manifest, key), "required")
    for key in ("peerDependencies", "optionalDependencies", "overrides", "resolutions"):
        yield from _ranges(table(manifest, key), "limit")
    yield from _ranges(table(manifest, "pnpm", "overrides"), "limit")


def _pnpm_workspace(text: str) -> Iterator[Dependency]:
    settings = table(plain_yaml.load(text))
    for listed in (settings.get("catalog"), settings.get("overrides"), *table(settings, "catalogs").values()):
        yield from _ranges(table(listed), "limit")


def _ranges(listed: dict[str, object], role: Role) -> Iterator[Dependency]:
    return (Dependency(str(name), str(wanted), role) for name, wanted in listed.items())


def _npm_lock(text: str) -> Iterator[Dependency]:
    for place, entry in table(json.loads(text), "packages").items():
        version = string(table(entry).get("version"))
        if "node_modules/" in place and version:
            yield Dependency(place.rpartition("node_modules/")[2], version, "locked")


def _matching(pattern: str) -> Callable[[str], Iterator[Dependency]]:
    """Read names and versions with a pattern. A YAML parser takes seconds over a large lock file."""
    return lambda text: (Dependency(name, version, "locked") for name, version in re.findall(pattern, text))


_READERS: dict[str, Callable[[str], Iterable[Dependency]]] = {
    "pyproject.toml": _pyproject,
    "setup.cfg": _setup_cfg,
    "setup.py": _setup_py,
    "environment.yml": _conda_environment,
    "environment.yaml": _conda_environment,
    "pixi.toml": _pixi,
    "Pipfile": _pipfile,
    "Pipfile.lock": _pipfile_lock,
    "uv.lock": _python_lock,
    "poetry.lock": _python_lock,
    "pdm.lock": _python_lock,
    "package.json": _package_json,
    "pnpm-workspace.yaml": _pnpm_workspace,
    "package-lock.json": _npm_lock,
    "npm-shrinkwrap.json": _npm_lock,
    "pnpm-lock.yaml": _matching(r"(?m)^  '?/?(@?[^@\s']+)@(\d[^\s:('_]*)[^\n]*:\r?\n    resolution:"),
    "yarn.lock": _matching(r'(?m)^"?(@?[^@\s"]+)@(?!workspace:)[^\n]*:\r?\n  version:? "?([^"\s]+)'),
    "bun.lock": _matching(r'": \["(@?[^@"]+)@(\d[^"]*)"'),
}
