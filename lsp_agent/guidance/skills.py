"""The skills that a project can use: the package's, the user's and its own."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Literal

from lsp_agent.config.home import installed_plugins
from lsp_agent.guidance import front_matter
from lsp_agent.guidance.front_matter import Unusable
from lsp_agent.guidance.plugin_folders import plugin_places, with_folders
from lsp_agent.workspace.git_layout import git_top

MAX_DEPTH = 6
MAX_FOLDERS = 10_000
MAX_DESCRIPTION = 1024

Origin = Literal["built-in", "project", "user"]

_FOLDERS = (".lsp-agent/skills", ".agents/skills", ".claude/skills")
_FILE_NAME = "skill.md"  # in any case
_PASSED_OVER = {".git", "node_modules", "__pycache__", ".venv"}
_VALID_NAME = re.compile(r"[a-z0-9]+(-[a-z0-9]+)*")


@dataclass(frozen=True)
class Skill:
    name: str
    description: str
    file: Path  # with symlinks followed
    origin: Origin
    for_model: bool = True  # listed in the catalogue and found by search
    for_user: bool = True  # can be run as /name
    unused: tuple[str, ...] = ()  # what it has that has no effect here

    @property
    def folder(self) -> Path:
        return self.file.parent

    def body(self) -> str:
        """Raises `Unusable`."""
        return with_folders(front_matter.parse(front_matter.read_markdown(self.file)).body.strip(), self.file)


@dataclass(frozen=True)
class Problem:
    file: Path
    reason: str
    skipped: bool

    def __str__(self) -> str:
        return f"{self.file} {'is skipped:' if self.skipped else 'is loaded, but'} {self.reason}"


@dataclass(frozen=True)
class Library:
    skills: tuple[Skill, ...] = ()  # by name
    problems: tuple[Problem, ...] = ()

    def named(self, name: str) -> Skill | None:
        return next((skill for skill in self.skills if skill.name == tidy_name(name)), None)


def find_skills(root: Path, settings_folder: Path, members: Sequence[Path] = ()) -> Library:
    """Of two with one name, a member's wins, then the root's, the user's and the built-in one."""
    projects = dict.fromkeys((*members, root, git_top(root) or root))
    places: list[tuple[Path, Origin]] = [
        (folder / name, "project") for folder in projects for name in _FOLDERS
    ]
    places += (
        (folder, "user") for folder in (settings_folder / "skills", *map(Path.home().joinpath, _FOLDERS))
    )
    places += (
        (place, "user")
        for plugin in installed_plugins(settings_folder)
        for place in plugin_places(plugin, "skills")
    )
    places.append((_built_in_folder(), "built-in"))

    skills: dict[str, Skill] = {}
    problems: list[Problem] = []
    visited: set[str] = set()
    for place, origin in places:
        for file in _skill_files(place, visited, problems):
            try:
                status = file.stat()
                skill, warnings = _load(file, origin, (status.st_mtime_ns, status.st_size))
                first = skills.setdefault(skill.name, skill)
                if first is not skill and origin != "built-in":
                    if first.file.read_bytes() == file.read_bytes():  # a copy for another agent
                        continue
                    raise Unusable(f"{first.file} has the same name")
                problems += (Problem(file, warning, skipped=False) for warning in warnings)
            except (Unusable, OSError) as error:
                problems.append(Problem(file, str(error), skipped=True))
    return Library(tuple(skill for _, skill in sorted(skills.items())), tuple(problems))


def _built_in_folder() -> Path:
    """A wheel has the skills inside the package, and a checkout beside it."""
    package = Path(__file__).parents[1]
    return package / "skills" if (package / "skills").is_dir() else package.parent / "skills"


def _skill_files(place: Path, visited: set[str], problems: list[Problem]) -> Iterator[Path]:
    """Collections group their skills in folders, nest them, and link them into several places."""
    for count, (folder, subfolders, files) in enumerate(os.walk(place, followlinks=True)):
        real = os.path.realpath(folder)
        if count >= MAX_FOLDERS:
            problems.append(
                Problem(Path(folder), f"it is past the limit of {MAX_FOLDERS:,} folders", skipped=True)
            )
            return
        is_new = real not in visited
        visited.add(real)
        goes_on = is_new and len(Path(folder).relative_to(place).parts) < MAX_DEPTH
        subfolders[:] = sorted(set(subfolders) - _PASSED_OVER) if goes_on else []
        if is_new and (name := next((name for name in sorted(files) if name.lower() == _FILE_NAME), None)):
            yield Path(folder, name)


@lru_cache(maxsize=4096)
def _load(file: Path, origin: Origin, _stamp: tuple[int, int]) -> tuple[Skill, Sequence[str]]:
    real = file.resolve()
    # Its folder becomes readable, so a link must not pass any other file off as a skill.
    if real.name.lower() != _FILE_NAME and real.parent != file.parent.resolve():
        raise Unusable("it is a link to a file elsewhere that is not a SKILL.md")
    try:
        text = front_matter.read_markdown(real)
        document = front_matter.parse(text)
    except Unusable as error:
        raise Unusable(f"it {error}") from error
    description = " ".join(filter(None, (document.text("description"), document.text("when_to_use"))))
    if not description:
        raise Unusable("its front matter has no description" if document.fields else "it has no front matter")
    given = document.text("name")
    folder = file.parent.name
    name = tidy_name(given) or tidy_name(folder)
    if not name:
        raise Unusable("it has no name")
    warnings = [document.warning] if document.warning else []
    if "\ufffd" in text:
        warnings.append(f"it {front_matter.LOST_CHARACTERS}")
    if given and not _VALID_NAME.fullmatch(given):
        warnings.append(f"its name breaks the naming rules, so it is called {name}")
    elif given and given != folder:
        warnings.append("its name differs from its folder's name")
    if len(description) > MAX_DESCRIPTION:
        warnings.append(f"its description is cut at {MAX_DESCRIPTION:,} characters")
    for_model = not document.flag("disable-model-invocation", default=False)
    for_user = document.flag("user-invocable", default=True)
    unused = document.others(
        "name description when_to_use disable-model-invocation user-invocable argument-hint"
    )
    if re.search(r"(?<!\S)!`[^`\n]+`", document.body):
        unused += ("its !`command` lines",)
    skill = Skill(name, description[:MAX_DESCRIPTION], real, origin, for_model, for_user, unused)
    return skill, warnings


def tidy_name(name: str) -> str:
    """One word, so that it can follow a slash."""
    return re.sub(r"[^\w:.]+", "-", name.lower()).strip("-")[:64]
