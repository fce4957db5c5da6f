"""Rules for some of the files: Claude Code's, Cursor's and Copilot's. Each names its paths in its own way."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from pathspec import GitIgnoreSpec

from lsp_agent.core.text import brace_choices
from lsp_agent.guidance.front_matter import MarkdownFile, Unusable

_MAX_CHOICES = 1000
# For each folder: its files, and the field that lists their paths.
_FOLDERS = {
    ".claude/rules": ((".md",), "paths"),
    ".cursor/rules": ((".mdc", ".md"), "globs"),
    ".github/instructions": ((".instructions.md",), "applyTo"),
}


@dataclass(frozen=True)
class Reach:
    """When a rule applies. With none of these, only when the user mentions it."""

    is_always: bool = False
    globs: str = ""
    description: str = ""  # by which the model decides to read it

    def covers(self, paths: Sequence[str]) -> bool:
        """Raises `Unusable`."""
        # Where the front matter is not YAML, a list arrives as it was typed.
        typed_list = re.fullmatch(r"\[(\s*[\"'].*|.*[*,/].*)\]", self.globs)
        listed = re.split(r",\s*(?![^{]*})", typed_list[1] if typed_list else self.globs)
        globs = [glob for each in listed for glob in _expanded(each.strip("\"' ").removeprefix("./"))]
        try:
            return self.is_always or any(map(GitIgnoreSpec.from_lines(globs).match_file, paths))
        except (ValueError, re.error) as error:
            raise Unusable(f"has paths that are not globs: {error}") from error


def rule_files(folder: Path) -> Iterator[tuple[Path, str]]:
    """Each with the field that lists its paths. This reads the disk."""
    for name, (endings, field) in _FOLDERS.items():
        found = sorted((folder / name).rglob("*.md*"))
        yield from ((file, field) for file in found if file.name.endswith(endings))


def reach_of(rule: MarkdownFile, field: str) -> Reach:
    globs = rule.text(field)
    globs = "" if globs in ("null", "[]") else globs
    if rule.flag("alwaysApply", default=False) or globs in ("**", "**/*") or (field == "paths" and not globs):
        return Reach(is_always=True)
    return Reach(globs=globs, description="" if globs else rule.text("description"))


def _expanded(glob: str) -> list[str]:
    globs = [*islice(brace_choices(glob), _MAX_CHOICES + 1)]
    if len(globs) > _MAX_CHOICES:
        raise Unusable(f"has paths whose braces give more than {_MAX_CHOICES:,} choices")
    return globs
