"""Converts the entries of a format 1 log as they are read.

Its draft was keyed by path. A move was two entries, and the target named its source in `moved_from`.
Some facts that now have fields were only in the words of a message.
"""

from collections.abc import Iterator

from lsp_agent.core.draft import Draft, FileChange
from lsp_agent.core.messages import Json
from lsp_agent.core.text import FileText

_FIX_OBJECTIVE = 'Fix the diagnostics marked "to fix".'
_INTERRUPTED = "The editor or the server closed while the agent worked."


class Format1:
    """An entry holds only what changed, so this follows the log's draft. Texts stay as their ids."""

    def __init__(self) -> None:
        self._by_path: dict[str, Json] = {}
        self._before_turns: list[dict[str, Json]] = []
        self._plan_scopes: list[Json] = []

    def converted(self, entry: Json) -> Json:
        if entry["kind"] == "turn_started":
            self._before_turns.append(self._by_path)
            task = entry["task"]
            if task.get("steps"):
                self._plan_scopes.append(task["contract"])
            entry = entry | {"task": task | {"contract": self._with_plans_marked(task["contract"])}}
        elif entry["kind"] == "narrowed":
            entry = entry | {"contract": self._with_plans_marked(entry["contract"])}
        elif entry["kind"] == "rewound":
            self._by_path = self._before_turns[entry["turn"] - 1]
        if "changes" in entry:
            earlier = self._draft()
            self._add(entry["changes"])
            entry = entry | {"changes": [vars(change) for change in self._draft().changes_since(earlier)]}
        if "edits" in entry:
            entry = entry | {"edits": [*map(_converted_edit, entry["edits"])]}
        return entry | _new_fields(entry)

    def _with_plans_marked(self, scope: Json) -> Json:
        """A path scope in which each layer says whether an approved plan added it."""
        within = None if scope.get("within") is None else self._with_plans_marked(scope["within"])
        return scope | {"within": within, "is_from_a_plan": scope in self._plan_scopes}

    def _add(self, changes: list[Json]) -> None:
        merged = self._by_path | {change["path"]: change for change in changes}
        kept = {path: change for path, change in merged.items() if change["base"] != change["text"]}
        # A move ended when its source left the draft.
        self._by_path = {
            path: change if change.get("moved_from") in kept else change | {"moved_from": None}
            for path, change in kept.items()
        }

    def _draft(self) -> Draft:
        return Draft().after(self._pairs())

    def _pairs(self) -> Iterator[FileChange]:
        targets: dict[str, str] = {}
        for path, change in sorted(self._by_path.items()):
            source = change["moved_from"]
            if source not in (None, path) and change["text"] and self._by_path[source]["base"]:
                targets[source] = path
        for source, target in targets.items():
            moved = self._by_path[target]
            yield FileChange(
                source, moved.get("moved_base") or self._by_path[source]["base"], target, moved["text"]
            )
        filled = set(targets.values())
        for path, change in self._by_path.items():
            base: FileText | None = None if path in targets else change["base"]
            text: FileText | None = None if path in filled else change["text"]
            yield FileChange(path if base else None, base, path if text else None, text)


def _new_fields(entry: Json) -> Json:
    match entry["kind"]:
        case "turn_started":
            return {"task": entry["task"] | {"is_fix": entry["task"]["objective"] == _FIX_OBJECTIVE}}
        case "turn_ended":
            return {"interrupted": entry["summary"] == _INTERRUPTED}
        case "tool_ran" if entry.get("said"):
            return {"answer": entry["result"]["text"].removeprefix("The user answered: ")}
        case "requested" if entry["attempt"]["result"].get("kind") == "passing":
            attempt = entry["attempt"]
            return {"attempt": attempt | {"result": attempt["result"] | {"kind": "retryable"}}}
    return {}


def _converted_edit(edit: Json) -> Json:
    """`traits` also stood for those that a deleted file had."""
    if edit["after"] is None:
        return edit | {"traits": None, "former_traits": edit.get("traits")}
    return edit
