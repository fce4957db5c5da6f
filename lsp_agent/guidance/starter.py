"""A first AGENTS.md. Each line comes from a file in the project; nothing is guessed."""

import json
import re
import tomllib
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import PurePosixPath
from typing import Any

from lsp_agent.core.text import counted
from lsp_agent.symbols.languages import language_of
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
# A tool's command, and the files that show that it is in use, beside a table in pyproject.toml.
_PYTHON_TOOLS = {
    "pytest": ("pytest", ("pytest.ini", "conftest.py", "tests/conftest.py")),
    "tox": ("tox", ("tox.ini",)),
    "ruff": ("ruff check .", ("ruff.toml", ".ruff.toml")),
    "black": ("black .", ()),
    "flake8": ("flake8", (".flake8",)),
    "mypy": ("mypy .", ("mypy.ini", ".mypy.ini")),
    "pyright": ("pyright", ("pyrightconfig.json",)),
    "basedpyright": ("basedpyright", ()),
    "ty": ("ty check", ("ty.toml",)),
}
_OTHER_COMMANDS = {
    "Cargo.toml": ("cargo build", "cargo test"),
    "go.mod": ("go build ./...", "go test ./..."),
    "pom.xml": ("mvn test",),
    "gradlew": ("./gradlew test",),
    "CMakeLists.txt": ("cmake -B build", "cmake --build build"),
    ".rspec": ("bundle exec rspec",),
    ".pre-commit-config.yaml": ("pre-commit run --all-files",),
}
_REQUIRED = re.compile(r"requirements[^/]*\.txt$")
_MAX_FOLDERS = 8


def starter_text(snapshot: Snapshot) -> str:
    project = _Project(snapshot)
    about = _table(project.python, "project") or project.node
    sections = {
        "Commands": [f"`{command}`" for command in dict.fromkeys(project.commands())],
        "Layout": [*project.layout()],
        "Conventions": [*project.conventions()],
    }
    parts = [f"# {_one_line(about.get('name')) or snapshot.root.name}", _one_line(about.get("description"))]
    parts += (f"## {title}\n\n- " + "\n- ".join(lines) for title, lines in sections.items() if lines)
    return "\n\n".join(filter(None, parts)) + "\n"


def command_for_tests(snapshot: Snapshot) -> str | None:
    commands = _Project(snapshot).commands()
    # With uv and its like in front, the command would want the network, to bring the environment up to date.
    bare = (re.sub(r"^(uv|poetry|pdm) run ", "", command) for command in commands)
    return next((command for command in bare if re.search(r"\b(test|pytest|rspec)\b", command)), None)


class _Project:
    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._paths = set(snapshot.paths())
        self.python = self._parsed("pyproject.toml", tomllib.loads)
        self.node = self._parsed("package.json", json.loads)

    def commands(self) -> Iterator[str]:
        for file, runner in (("Makefile", "make"), ("justfile", "just")):
            targets = re.findall(r"^([\w-]+)\s*:(?!=)", self._text(file), re.MULTILINE)
            yield from (f"{runner} {task}" for task in _TASKS if task in targets)
        runner = next((name for lock, name in _NODE_RUNNERS.items() if lock in self._paths), "npm")
        yield from (f"{runner} run {task}" for task in _TASKS if task in _table(self.node, "scripts"))
        prefix = next((words for lock, words in _PYTHON_RUNNERS.items() if lock in self._paths), "")
        declared = self._text("pyproject.toml") + "".join(
            self._text(p) for p in self._paths if _REQUIRED.match(p)
        )
        for tool, (command, files) in _PYTHON_TOOLS.items():
            is_dependency = re.search(rf"""(^|["']){tool}\s*($|["'<>=~\[])""", declared, re.MULTILINE)
            if is_dependency or tool in _table(self.python, "tool") or self._paths.intersection(files):
                yield prefix + command
        yield from (
            command for file, found in _OTHER_COMMANDS.items() if file in self._paths for command in found
        )

    def layout(self) -> Iterator[str]:
        folders: dict[str, Counter[str]] = {}
        for path in sorted(self._paths):
            parts = PurePosixPath(path).parts[:-1]
            if (language := language_of(path)) and not path.startswith("."):
                folder = "/".join(parts[: 2 if parts[:1] in (("src",), ("packages",)) else 1]) or "."
                name = _LANGUAGE_NAMES.get(language.name, language.name.capitalize())
                folders.setdefault(folder, Counter())[name] += 1
        for folder in sorted(sorted(folders, key=lambda name: -folders[name].total())[:_MAX_FOLDERS]):
            kinds = (counted(count, f"{name} file") for name, count in folders[folder].most_common(2))
            yield f"`{folder}/`: {', '.join(kinds)}"

    def conventions(self) -> Iterator[str]:
        if version := _one_line(_table(self.python, "project").get("requires-python")):
            yield f"Python {version}"
        if version := _one_line(_table(self.node, "engines").get("node")):
            yield f"Node {version}"
        tools = _table(self.python, "tool")
        if width := _table(tools, "ruff").get("line-length") or _table(tools, "black").get("line-length"):
            yield f"Lines are at most {width} characters."
        if _table(tools, "mypy").get("strict") or re.search(
            r'"strict"\s*:\s*true', self._text("tsconfig.json")
        ):
            yield "Types are checked strictly."
        guides = ("CONTRIBUTING.md", "CONTRIBUTING.rst", ".github/CONTRIBUTING.md", ".editorconfig")
        yield from (f"Follow `{guide}`." for guide in guides if guide in self._paths)

    def _text(self, path: str) -> str:
        return self._snapshot.text(path) if path in self._paths else ""

    def _parsed(self, path: str, parse: Callable[[str], Any]) -> dict[str, Any]:
        try:
            return _table({path: parse(self._text(path))}, path)
        except ValueError:
            return {}


def _table(holder: dict[str, Any], key: str) -> dict[str, Any]:
    found = holder.get(key)
    return found if isinstance(found, dict) else {}


def _one_line(value: object) -> str:
    return " ".join(value.split()) if isinstance(value, str) else ""
