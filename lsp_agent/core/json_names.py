"""The names that our values have in JSON: in the log, in stored approvals and on the command line.

These names are public and never change. To rename a field, keep its key: `_keys("path", text="content")`
writes the attribute `content` under the key `text`. A new field needs a key here, and a default.
"""

from dataclasses import is_dataclass
from typing import Any

from lsp_agent.core import entries
from lsp_agent.core.billing import Charge
from lsp_agent.core.checks import Diagnostic, Report
from lsp_agent.core.draft import FileChange, Shown
from lsp_agent.core.errors import KeyNeeded, ToolError
from lsp_agent.core.messages import (
    Attempt,
    ContentPart,
    Fault,
    Image,
    Prompt,
    Reply,
    Request,
    ToolCall,
    ToolResult,
    ToolSpec,
    Usage,
)
from lsp_agent.core.questions import PermissionRequest
from lsp_agent.core.review import FileEdit, Traits
from lsp_agent.core.tasks import Attachment, Limits, PathScope, Targets, Task, TodoItem
from lsp_agent.core.test_results import ChangedLine, NewTest, TestRun
from lsp_agent.core.text import Location, Position, Range


def _keys(same: str, /, **renamed: str) -> dict[str, str]:
    """Map each JSON key to its attribute. `same` lists the keys that are named like theirs."""
    return {name: name for name in same.split()} | renamed


ENTRY_KINDS: dict[str, type] = {
    "opened": entries.Opened,
    "configured": entries.Configured,
    "restarted": entries.Restarted,
    "compacted": entries.Compacted,
    "counted": entries.Counted,
    "rewound": entries.Rewound,
    "steered": entries.Steered,
    "delegated": entries.Delegated,
    "turn_started": entries.TurnStarted,
    "retargeted": entries.Retargeted,
    "prompted": entries.Prompted,
    "requested": entries.Requested,
    "tool_ran": entries.ToolRan,
    "checked": entries.Checked,
    "stepped": entries.Stepped,
    "tested": entries.Tested,
    "narrowed": entries.Narrowed,
    "drafted": entries.Drafted,
    "reviewed": entries.Reviewed,
    "undone": entries.Undone,
    "image_stored": entries.ImageStored,
    "committed": entries.Committed,
    "writing": entries.Writing,
    "rolled_back": entries.RolledBack,
    "renamed": entries.Renamed,
    "turn_ended": entries.TurnEnded,
}
MESSAGE_KINDS: dict[type, str] = {Prompt: "prompt", Reply: "reply", ToolResult: "toolresult"}

KEYS: dict[type, dict[str, str]] = {
    entries.Opened: _keys("session root client"),
    entries.Configured: _keys("model effort system tools window provider_compacts long_cache"),
    entries.Restarted: _keys("reason"),
    entries.Counted: _keys("sent unsent"),
    entries.Compacted: _keys("layer messages tokens tokens_before"),
    entries.Rewound: _keys("turn"),
    entries.Steered: _keys("text attachments caption"),
    entries.Delegated: _keys("call_id agent session charge calls"),
    entries.TurnStarted: _keys("task"),
    entries.Retargeted: _keys("targets"),
    entries.Prompted: _keys("shown aside", pieces="parts"),
    entries.Requested: _keys(
        "attempt cost cost_without_cache seconds first_token_seconds estimated partial_text"
    ),
    entries.ToolRan: _keys("result changes shown held_back todo delivered whole said answer"),
    entries.Checked: _keys("report call_id told"),
    entries.Stepped: _keys("step result changes by_user"),
    entries.Tested: _keys("run"),
    entries.Narrowed: _keys("readable editable", contract="path_scope"),
    entries.Drafted: _keys("changes summary plan shown install refused"),
    entries.Reviewed: _keys("accepted hunks changes note edits by_user drops_plan is_outside_git"),
    entries.Undone: _keys("accepts hunks"),
    entries.Writing: _keys("name edits new_folders outcome"),
    entries.RolledBack: _keys(""),
    entries.ImageStored: _keys("id data"),
    Image: _keys("id name media_type width height data"),
    entries.Committed: _keys("accepts commit subject"),
    entries.Renamed: _keys("title"),
    entries.TurnEnded: _keys("state summary key interrupted"),
    # Values inside entries.
    Charge: _keys(
        "turn model usage segments cost saved cache_miss seconds first_token_seconds estimated "
        "split_estimated"
    ),
    Diagnostic: _keys("path range severity source code message line_text notes related"),
    Report: _keys(
        "verdict judged fixed unmet remaining new suppressions gaps checkers errors_before "
        "errors_after more_new has_no_code lacks_answer"
    ),
    Shown: _keys("path text is_whole"),
    FileChange: _keys("old base new text"),
    ToolSpec: _keys("name description parameters"),
    Prompt: _keys("", pieces="parts"),
    ContentPart: _keys("segment text source version image"),
    Reply: _keys("model text calls reasoning native"),
    ToolCall: _keys("id name arguments"),
    ToolResult: _keys("call_id text failed image"),
    Usage: _keys("input cache_read cache_write output long_cache_write"),
    Attempt: _keys("result usage response_id cache_diagnosis warning is_estimate"),
    Fault: _keys("kind message retry_after key said"),
    KeyNeeded: _keys("variables or_local_model"),
    FileEdit: _keys("path before after moved_from traits former_traits"),
    Traits: _keys("mode owner", mark="bom"),
    TestRun: _keys(
        "status detail command judged failures old_failures output flaky cause is_excused changed_lines "
        "unmeasured new_tests lacks_dependencies"
    ),
    ChangedLine: _keys("path line has_run"),
    NewTest: _keys("name without_draft"),
    Attachment: _keys("name text image is_background"),
    Task: _keys(
        "objective limits targets selection diagnostics open_files attachments caption "
        "by_user is_plan criteria steps workflow arguments is_fix",
        contract="path_scope",
    ),
    PathScope: _keys("readable editable unreadable uneditable unlocked within is_from_a_plan"),
    Limits: _keys("steps cost context_tokens"),
    Targets: _keys("confirmed texts", foreign="unconfirmed"),
    TodoItem: _keys("text status"),
    Range: _keys("start end"),
    Position: _keys("line column"),
    Location: _keys("path range"),
    # Values that are not in the log.
    Request: _keys("model system tools messages effort previous_response_id compact_at images long_cache"),
    PermissionRequest: _keys("command network exposed real_tree confined kind"),
    ToolError: _keys("error_type message suggestion file line column"),
}


def as_json(value: Any) -> Any:
    """Convert a value to plain JSON data, with all of its fields."""
    if is_dataclass(value):
        return {key: as_json(getattr(value, attribute)) for key, attribute in KEYS[type(value)].items()}
    if isinstance(value, tuple | list):
        return [as_json(item) for item in value]
    return value
