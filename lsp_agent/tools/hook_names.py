"""A call as the hooks that were written for other agents expect to see it."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from lsp_agent.core.errors import ToolError
from lsp_agent.core.messages import Json, ToolCall
from lsp_agent.tools.apply_patch import PatchArguments, read_patch
from lsp_agent.tools.arguments import decoded, parse
from lsp_agent.tools.edit import EditArguments

_EDITING = ("Edit", "Write", "MultiEdit", "edit", "apply_patch")
# The first name of each is the one that a hook is given.
_NAMES = {
    "read": ("Read",),
    "search": ("Grep", "Glob"),
    "shell": ("Bash",),
    "skill": ("Skill",),
    "delegate": ("Task", "Agent"),
    "todo": ("TodoWrite", "update_plan"),
    "ask": ("AskUserQuestion",),
    "tool_search": ("ToolSearch",),
    "web_fetch": ("WebFetch",),
    "web_search": ("WebSearch",),
}
_FIELDS = {
    "search": {"query": "pattern"},
    "delegate": {"task": "prompt", "agent": "subagent_type"},
    "skill": {"name": "skill"},
}


@dataclass(frozen=True)
class Use:
    names: tuple[str, ...]
    input: Json

    @property
    def payload(self) -> Json:
        return {"tool_name": self.names[0], "tool_input": self.input}

    def response(self, text: str) -> Json | str:
        """A result, with the fields that Claude Code gives for the same tool."""
        path = self.input.get("file_path")
        match self.names[0]:
            case "Edit" | "Write":
                return {"filePath": path, "success": True}
            case "Read":
                return {"type": "text", "file": {"filePath": path, "content": text}}
            case "Bash":
                return {"stdout": text, "stderr": "", "interrupted": False}
        return text


def uses_of(call: ToolCall, root: Path) -> list[Use]:
    """One for each edit of an editing call, and none for a call that will be refused as malformed."""
    with suppress(ToolError, ValueError):
        if call.name == "edit":
            edits = parse(EditArguments, call).edits
            uses = [file_use(root, e.path, e.old, e.new) for e in edits]
            return uses + [file_use(root, e.move_to, "", "") for e in edits if e.move_to]
        if call.name == "apply_patch":
            files = read_patch(parse(PatchArguments, call).patch)
            sides = (
                ["\n".join(line for h in f.hunks for line in getattr(h, side)) for side in ("old", "new")]
                for f in files
            )
            uses = [
                file_use(root, f.path, old, new or f.text) for f, (old, new) in zip(files, sides, strict=True)
            ]
            return uses + [file_use(root, f.move_to, "", "") for f in files if f.move_to]
        given = decoded(decoded(call.arguments.strip() or "{}"))
        if isinstance(given, dict):
            renamed = {
                theirs: given[ours] for ours, theirs in _FIELDS.get(call.name, {}).items() if ours in given
            }
            if call.name == "read":
                renamed["file_path"] = str((root / str(given.get("path"))).resolve())
            return [Use((*_NAMES.get(call.name, ()), call.name), given | renamed)]
    return []


def file_use(root: Path, path: str, old: str, new: str) -> Use:
    texts = {"old_string": old, "new_string": new} if old else {"content": new}
    return Use(("Edit" if old else "Write", *_EDITING), {"file_path": str((root / path).resolve()), **texts})
