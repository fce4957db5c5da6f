"""Words a tool call as a sentence, which unfolds to its diff or its output."""

import json
from collections.abc import Iterator
from dataclasses import replace

from lsp_agent.core.draft import Draft, FileChange
from lsp_agent.core.entries import ToolRan
from lsp_agent.core.labels import unlabelled
from lsp_agent.core.messages import ToolCall
from lsp_agent.core.text import first_few
from lsp_agent.view.types import Item
from lsp_agent.workspace.unified import unified_hunks

_MAX_TEXT = 4000
_MAX_COMPARED = 500_000  # characters, as this runs on the event loop
# For each tool: what it does, what it did, and the arguments that may say to what.
_SENTENCES = {
    "read": ("Reading", "Read", "path"),
    "search": ("Searching for", "Searched for", "query symbol regex glob path"),
    "edit": ("Editing", "Edited", ""),
    "apply_patch": ("Editing", "Edited", ""),
    "shell": ("Running", "Ran", "command job"),
    "skill": ("Loading the skill", "Loaded the skill", "name"),
    "delegate": ("Sub-agent:", "Sub-agent:", "task"),
    "todo": ("Updating the to-do list", "Updated the to-do list", ""),
    "ask": ("Asking:", "Asked:", "question"),
    "tool_search": ("Looking for a tool:", "Looked for a tool:", "query"),
    "definition": ("Looking up", "Looked up", "symbol"),
    "references": ("Finding the uses of", "Found the uses of", "symbol"),
    "hover": ("Looking up the type of", "Looked up the type of", "symbol"),
    "rename": ("Renaming", "Renamed", "symbol"),
    "revert": ("Taking back its edits", "Took back its edits", ""),
    "remember": ("Drafting the note", "Drafted the note", "name"),
    "web_fetch": ("Fetching", "Fetched", "url"),
    "web_search": ("Searching the web for", "Searched the web for", "query"),
}


def calling(call: ToolCall) -> Item:
    call = _inner(call)
    item = Item("tool", _sentence(call, is_done=False), _cut(_given(call)), running=True)
    return replace(item, kind="sub_agent") if call.name == "delegate" else item


def called(item: Item, call: ToolCall, ran: ToolRan, before: Draft) -> Item:
    """`before` is the draft as the call found it."""
    call = _inner(call)
    if ran.result.failed:
        error = json.loads(ran.result.text)
        message = error["message"]
        # The outcome leads, since a narrow panel cuts the end.
        outcome = "Not allowed" if error["error_type"] in ("not_permitted", "blocked") else "Failed"
        title = f"{outcome}: {item.title[:1].lower()}{item.title[1:]}. {_first_line(message)}"
        return replace(item, title=title, text=_joined(item.text, message), tone="warning", running=False)
    title = _sentence(call, is_done=True)
    paths = ", ".join(first_few([*dict.fromkeys(change.path for change in ran.changes)], 5))
    if call.name in ("edit", "apply_patch"):
        title = f"{title} {paths}" if paths else "Made no edit"
    elif paths and call.name != "remember":
        title += f", which changed {paths}"
    diff = ""
    for change in ran.changes:
        if len(diff) <= _MAX_TEXT:
            diff += "".join(_diff(change, before))
    if diff and call.name not in ("shell", "delegate"):
        return replace(item, title=title, text=_cut(diff), is_diff=True, running=False)
    output = "" if call.name == "ask" else unlabelled(ran.result.text)
    return replace(item, title=title, text=_joined(item.text, output, diff), running=False)


def _inner(call: ToolCall) -> ToolCall:
    """The call that `use_tool` passes on."""
    name, arguments = call.given.get("name"), call.given.get("arguments", {})
    if call.name != "use_tool" or not isinstance(name, str):
        return call
    return ToolCall(call.id, name, arguments if isinstance(arguments, str) else json.dumps(arguments))


def _sentence(call: ToolCall, *, is_done: bool) -> str:
    if call.name not in _SENTENCES:
        return f"{'Called' if is_done else 'Calling'} {call.name.removeprefix('mcp__').replace('__', ': ')}"
    doing, done, names = _SENTENCES[call.name]
    values = (call.given.get(name) for name in names.split())
    subject = next((str(value) for value in values if value and not isinstance(value, bool)), "")
    return f"{done if is_done else doing} {_first_line(subject)}".strip()


def _given(call: ToolCall) -> str:
    """What the sentence cannot hold of the arguments."""
    given = call.given
    match call.name:
        case "shell":
            return f"$ {given['command']}" if "command" in given else ""
        case "delegate":
            return str(given.get("task", ""))
        case "ask":
            options = given.get("options")
            listed = (f"- {option}" for option in options) if isinstance(options, list) else ()
            return "\n".join([str(given.get("question", "")), *listed])
    return "" if call.name in _SENTENCES else "\n".join(f"{name}: {value}" for name, value in given.items())


def _diff(change: FileChange, before: Draft) -> Iterator[str]:
    earlier = before.by_old.get(change.old) if change.old else before.by_new.get(change.path)
    old = (earlier.text if earlier else change.base) or ""
    is_withdrawn = change.base is None and change.text is None
    new = (earlier.base if earlier and is_withdrawn else change.text) or ""
    yield f"--- {change.old or '/dev/null'}\n+++ {change.new or '/dev/null'}\n"
    yield from unified_hunks(old, new) if len(old) + len(new) <= _MAX_COMPARED else ["[Too long to show.]\n"]


def _first_line(text: str) -> str:
    return text.strip().partition("\n")[0][:120]


def _joined(*texts: str) -> str:
    return "\n\n".join(_cut(text) for text in texts if text)


def _cut(text: str) -> str:
    text = text.rstrip("\n")
    return text if len(text) <= _MAX_TEXT else f"{text[:_MAX_TEXT]}\n[The rest is left out here.]"
