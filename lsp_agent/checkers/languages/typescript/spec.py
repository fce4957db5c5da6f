"""What the checkers that run on Node share."""

import json
import re
from contextlib import suppress
from pathlib import Path

from lsp_agent.checkers.spec import Checker, CheckerSpec
from lsp_agent.core.draft import Change
from lsp_agent.project.files import parse_json, table
from lsp_agent.project.node import module_folders

SCRIPTS = (".ts", ".tsx", ".mts", ".cts", ".js", ".jsx", ".mjs", ".cjs")
_RESOLUTION_KEYS = ("name", "type", "main", "types", "typings", "exports", "imports", "typesVersions")
_STRICTNESS = re.compile(
    r"strict|no(?!Emit)[A-Z]|allowU|checkJs|skipLibCheck|exactOptional|useUnknown|suppress"
)


class NodeChecker(CheckerSpec):
    extensions: tuple[str, ...] = SCRIPTS

    def installed_stamp(self, checker: Checker, environment: Path | None) -> object:
        folders = [*module_folders(checker.workspace.root, checker.package.path)]
        return environment, tuple(folder.stat().st_mtime_ns for folder in folders if folder.is_dir())


class TypeScriptChecker(NodeChecker):
    install = "npm install --save-dev typescript"
    settings_files: tuple[str, ...] = ("tsconfig*.json", "jsconfig*.json")
    inputs = (".json",)
    probe = "\n\n;_probe_undefined;\n"

    def is_affected_by(self, change: Change) -> bool:
        """A release changes the version in every package.json, and that changes no type."""
        if change.path.endswith(("package.json", "package-lock.json")):
            before = parse_json(change.base or "")
            after = parse_json(change.text or "")
            return any(before.get(key) != after.get(key) for key in _RESOLUTION_KEYS)
        return self.reads(change.path)

    def may_be_loosened_by(self, change: Change) -> bool:
        """New code may need another `lib`, `paths` or `types`. That silences nothing."""

        def strictness(text: str | None) -> object:
            config = parse_json(text or "")
            options = {
                key: value
                for key, value in table(config, "compilerOptions").items()
                if _STRICTNESS.match(key)
            }
            return options, config.get("exclude"), config.get("extends")

        def inputs(text: str | None) -> set[str]:
            return {
                str(name) for key in ("include", "files") for name in parse_json(text or "").get(key) or ()
            }

        is_extended = change.path.endswith(".json") and '"compilerOptions"' in (change.base or "")
        if not (is_extended or self.is_settings(change.path)) or not change.base:
            return False
        was_everything = not inputs(change.base) and bool(inputs(change.text))
        is_narrower = was_everything or not inputs(change.base) <= inputs(change.text)
        return is_narrower or strictness(change.base) != strictness(change.text)


def typescript_version(program: Path) -> tuple[int, ...]:
    """Of the TypeScript that a program belongs to or stands beside, read from its files. () if unknown."""
    beside_a_shim = (program.parent.parent / "typescript", program.parent / "node_modules/typescript")
    for package in (program.resolve().parent.parent, *beside_a_shim):
        with suppress(OSError, ValueError, KeyError, TypeError):
            facts = json.loads((package / "package.json").read_bytes())
            if "typescript" in facts["name"]:
                return tuple(map(int, re.findall(r"\d+", facts["version"])[:2]))
    return ()
