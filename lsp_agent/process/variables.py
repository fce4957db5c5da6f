"""The environment that a child gets."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

from lsp_agent.system.programs import merged_variables

_SECRET_NAME = re.compile(
    r"(^|_)(API_?KEY|KEY|TOKEN|SECRET|PASS(WORD|WD)?|PAT|CREDENTIALS?|AUTH|CUSTOM_HEADERS)(_|$)|PASSWORD$",
    re.I,
)
_PROVIDERS = ("ANTHROPIC_", "OPENAI_", "OPENROUTER_")
# Neither TERM nor NO_COLOR is set: tests of terminal output fail under them.
_QUIET = {"PAGER": "cat", "GIT_PAGER": "cat", "GIT_TERMINAL_PROMPT": "0"}
_PROJECT_PROGRAMS = (".venv/bin", ".venv/Scripts", "venv/bin", "venv/Scripts", "node_modules/.bin")
# Git sets these for its hooks. A test that makes a repository of its own would then act on the user's.
_OF_A_GIT_HOOK = ("GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE", "GIT_PREFIX")
_key_variables: set[str] = set()


def withhold(*variables: str) -> None:
    """Keep these from every child too: the settings name them as holding keys."""
    _key_variables.update(variables)


def secret_variables() -> dict[str, str]:
    names = (name for name in os.environ if name in _key_variables or _SECRET_NAME.search(name))
    return {name: os.environ[name] for name in names if not name.startswith("GIT_CONFIG_")}


def users_credentials() -> dict[str, str]:
    """For a program that the user has approved to act as them. A provider's key is never among these."""
    return {name: value for name, value in secret_variables().items() if not is_provider_variable(name)}


def is_provider_variable(name: str) -> bool:
    return name.upper() in map(str.upper, _key_variables) or name.upper().startswith(_PROVIDERS)


def for_commands(root: Path, variables: Mapping[str, str]) -> dict[str, str]:
    """As in a shell with the project's environment active, and nobody at the keyboard. This blocks."""
    own = [str(root / folder) for folder in _PROJECT_PROGRAMS if (root / folder).is_dir()]
    return {**_QUIET, "PATH": os.pathsep.join([*own, *os.get_exec_path()]), **variables}


def child_environment(added: Mapping[str, str]) -> dict[str, str]:
    withheld = {*secret_variables(), *_OF_A_GIT_HOOK}
    return merged_variables(
        {name: value for name, value in os.environ.items() if name not in withheld}, added
    )
