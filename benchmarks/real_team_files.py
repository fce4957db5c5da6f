"""Does each field of other agents' settings, servers, rules and plugins work, or get named by `doctor`?

python -m benchmarks.real_team_files CHECKOUT...

Each file is put, unchanged, into an empty project. Then each field is taken out in turn. If neither what is
loaded nor what is named changes, the field is dropped silently. Nothing is started or contacted.

The published figures are from anthropics/claude-plugins-official, github/awesome-copilot,
PatrickJS/awesome-cursorrules, getsentry/sentry-mcp, eyaltoledano/claude-task-master,
disler/claude-code-hooks-mastery, ChrisWiles/claude-code-showcase and trailofbits/claude-code-config.
"""

import json
import os
import re
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from lsp_agent.config.claude_rules import claude_rules
from lsp_agent.config.home import PLUGINS
from lsp_agent.config.settings import Settings
from lsp_agent.core import plain_json
from lsp_agent.extensions import find_extensions
from lsp_agent.extensions.discovery import project_wants
from lsp_agent.guidance import front_matter
from lsp_agent.guidance.agents_md import InstructionFinder
from lsp_agent.guidance.path_rules import reach_of, rule_files
from lsp_agent.guidance.plugin_folders import plugin_places
from lsp_agent.workspace.snapshot import Snapshot
from lsp_agent.workspace.tree import Tree

PLUGIN = f"{PLUGINS}/one"
PLACES = {
    "**/.claude/settings*.json": "project/.claude/settings.json",
    "settings.json": "project/.claude/settings.json",
    "**/.mcp.json": f"{PLUGIN}/.mcp.json",
    ".vscode/mcp.json": "project/.vscode/mcp.json",
    "**/.claude-plugin/plugin.json": f"{PLUGIN}/.claude-plugin/plugin.json",
    "plugins/*/hooks/hooks.json": f"{PLUGIN}/hooks/hooks.json",
    "**/*.mdc": "project/.cursor/rules/one.mdc",
    "**/*.instructions.md": "project/.github/instructions/one.instructions.md",
}


def effect_of(text: str, place: str, home: Path) -> tuple[str, str]:
    """What is loaded, and what is named."""
    root = home / "project"
    (home / place).write_text(text, "utf-8")
    found = find_extensions(root, home, Settings(), trusted=project_wants(root))
    finder = InstructionFinder(Snapshot(Tree(root)), home, ())
    finder.governing(["a.py"])
    reaches = [
        reach_of(front_matter.parse(front_matter.read_markdown(file)), field)
        for file, field in rule_files(root)
    ]
    places = [plugin_places(home / PLUGIN, kind) for kind in ("skills", "commands", "agents")]
    loaded = found.servers, [vars(hook) for hook in found.hooks], claude_rules(root), reaches, places
    return repr(loaded), "\n".join([*found.problems, *found.unused, *finder.warnings, *finder.unused])


def without_each_field(value: Any) -> Iterator[tuple[tuple[str, ...], Any]]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield (key,), {other: each for other, each in value.items() if other != key}
            yield from (((key, *path), value | {key: rest}) for path, rest in without_each_field(inner))
    elif isinstance(value, list):
        for index, inner in enumerate(value):
            for path, rest in without_each_field(inner):
                yield path, [*value[:index], rest, *value[index + 1 :]]


def shortened(text: str, place: str) -> Iterator[tuple[tuple[str, ...], str]]:
    if place.endswith(".json"):
        yield from ((path, json.dumps(rest)) for path, rest in without_each_field(plain_json.loads(text)))
    else:
        for name in front_matter.parse(text).fields:
            yield (
                (name,),
                re.sub(rf"^{re.escape(name)} *:.*\n(?:[ \t].*\n|- .*\n)*", "", text, count=1, flags=re.M),
            )


def main(checkouts: list[Path]) -> None:
    files: Counter[str] = Counter()
    fields: Counter[str] = Counter()
    silent: Counter[str] = Counter()
    for pattern, place in PLACES.items():
        for file in (file for checkout in checkouts for file in checkout.glob(pattern)):
            with tempfile.TemporaryDirectory() as scratch:
                os.environ["HOME"] = os.environ["USERPROFILE"] = scratch
                home = Path(scratch).resolve()
                for folder in (home / "project", (home / place).parent):
                    folder.mkdir(parents=True, exist_ok=True)
                text = front_matter.read_markdown(file)
                loaded, named = effect_of(text, place, home)
                files[Path(place).name] += 1
                for path, rest in shortened(text, place):
                    if effect_of(rest, place, home)[0] != loaded:
                        fields["works"] += 1
                    elif any(
                        re.search(rf":.*(?<![\w/]){re.escape(key)}\b", named) for key in path[:2] + path[-1:]
                    ):
                        fields["is named"] += 1
                    else:
                        silent[f"{Path(place).name} {path[-1]}"] += 1
    print(dict(files), dict(fields), "Neither:", dict(silent.most_common()), sep="\n")


if __name__ == "__main__":
    main([*map(Path, sys.argv[1:])])
