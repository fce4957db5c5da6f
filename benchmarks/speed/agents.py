"""How each agent is started, and the least that a competent model must say to it."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks.speed.instant_model import Step
from benchmarks.speed.served import edit
from benchmarks.speed.task import CHECK, DONE, LINE, NEW, OLD, PROMPT, TARGET
from tests.support.cli import COMMAND
from tests.support.environment import TOOLS

PEERS = TOOLS / "peers"
AIDER = PEERS / "aider/venv/bin"
CLAUDE = "claude-sonnet-4-5"
AIDER_OFFLINE = ("--yes-always", "--no-check-update", "--no-analytics", "--no-show-release-notes")
AIDER_VARIABLES = {"ANTHROPIC_API_BASE": "{url}", "LITELLM_LOCAL_MODEL_COST_MAP": "True"}


@dataclass(frozen=True)
class Agent:
    command: Sequence[str | Path]
    script: Sequence[Step]
    variables: dict[str, str] = field(default_factory=dict)  # {url} is the model's address
    home_files: dict[str, str] = field(default_factory=dict)  # likewise
    is_side: Callable[[bytes], bool] = lambda _: False


def _from_npm(name: str) -> Path:
    return PEERS / name / "node_modules/.bin" / name


_PATCH = f"*** Begin Patch\n*** Update File: {TARGET}\n@@\n-{OLD}\n+{NEW}\n*** End Patch\n"
_CODEX_RUNS = "text((await tools.exec_command({})).output);"
_CODEX_SETTINGS = """\
model_provider = "scripted"
allow_login_shell = false
analytics.enabled = false

[model_providers.scripted]
name = "scripted"
base_url = "{url}/v1"
env_key = "OPENAI_API_KEY"
wire_api = "responses"
"""
_OPENCODE_SETTINGS = {"autoupdate": False, "provider": {"anthropic": {"options": {"baseURL": "{url}/v1"}}}}

AGENTS = {
    "lsp-agent": Agent([*COMMAND, "fix", f"{TARGET}:{LINE}", "--apply"], [edit(DONE, (TARGET, OLD, NEW))]),
    "aider": Agent(
        [
            *(AIDER / "aider", "--model", CLAUDE, *AIDER_OFFLINE, "--read", "AGENTS.md"),
            *("--lint-cmd", "python: mypy", "--message", PROMPT),
        ],
        [f"{DONE}\n\n{TARGET}\n```python\n<<<<<<< SEARCH\n{OLD}\n=======\n{NEW}\n>>>>>>> REPLACE\n```\n"],
        AIDER_VARIABLES,
        is_side=lambda body: not json.loads(body).get("stream"),
    ),
    "opencode": Agent(
        [_from_npm("opencode"), "run", "-m", f"anthropic/{CLAUDE}", *PROMPT.split()],
        [
            ("read", {"filePath": TARGET}),
            ("edit", {"filePath": TARGET, "oldString": OLD, "newString": NEW}),
            ("bash", {"command": CHECK, "description": "Check types"}),
            DONE,
        ],
        {"OPENCODE_DISABLE_MODELS_FETCH": "1"},
        {".config/opencode/opencode.json": json.dumps(_OPENCODE_SETTINGS)},
        is_side=lambda body: not json.loads(body).get("tools"),
    ),
    # It calls tools from JavaScript, so the edit and the check share a request.
    "Codex": Agent(
        [_from_npm("codex"), "exec", "-s", "workspace-write", PROMPT],
        [
            ("exec", _CODEX_RUNS.format(json.dumps({"cmd": f"cat -n {TARGET}"}))),
            (
                "exec",
                f"await tools.apply_patch({json.dumps(_PATCH)});"
                + _CODEX_RUNS.format(json.dumps({"cmd": CHECK})),
            ),
            DONE,
        ],
        {"OPENAI_API_KEY": "dummy"},
        {".codex/config.toml": _CODEX_SETTINGS},
    ),
    "pi": Agent(
        [_from_npm("pi"), "--offline", "--model", f"anthropic/{CLAUDE}", "-p", PROMPT],
        [
            ("read", {"path": TARGET}),
            ("edit", {"path": TARGET, "edits": [{"oldText": OLD, "newText": NEW}]}),
            ("bash", {"command": CHECK}),
            DONE,
        ],
        home_files={".pi/agent/models.json": json.dumps({"providers": {"anthropic": {"baseUrl": "{url}"}}})},
    ),
}
