"""Keys in other agents' files that change what runs."""

import json
import subprocess

from lsp_agent import process
from lsp_agent.config.home import Home
from lsp_agent.config.settings import Settings
from lsp_agent.extensions import find_extensions, project_wants
from tests.support.files import write


def found(root, files):
    write(root, {path: json.dumps(content) for path, content in files.items()})
    return find_extensions(root, Home.locate().settings, Settings(), project_wants(root))


def hooked(root, **action):
    return found(root, {".claude/settings.json": {"hooks": {"PreToolUse": [{"hooks": [action]}]}}})


def test_a_hooks_args_reach_its_program_as_they_are(root):
    (hook,) = hooked(root, command="printf", args=["%s|", "it's; $HOME", "${CLAUDE_PROJECT_DIR}/a b"]).hooks

    printed = subprocess.check_output(
        process.shell_for(root).invocation(hook.command)[0], env={"CLAUDE_PROJECT_DIR": "/my shop"}
    )

    assert printed == b"it's; $HOME|/my shop/a b|"


def test_a_key_that_is_not_read_keeps_the_guard_and_says_so(root):
    extensions = hooked(root, command="guard", **{"if": "Bash(git *)", "async": True})

    assert [hook.command for hook in extensions.hooks] == ["guard"]
    assert [problem.split('"')[1] for problem in extensions.problems] == ["async"]


def test_a_server_that_is_disabled_for_another_agent_is_not_started(root):
    servers = {"mcpServers": {name: {"command": name} for name in ("kept", "off")}}
    files = {".mcp.json": servers, ".claude/settings.local.json": {"disabledMcpjsonServers": ["off"]}}

    assert [*found(root, files).servers] == ["kept"]
