"""What a task may touch. Pure: it decides, and never asks."""

from functools import lru_cache

from pathspec import GitIgnoreSpec

from lsp_agent.core.errors import Refusal
from lsp_agent.core.tasks import Contract

# Compared in lower case, since macOS and Windows open these under any case.
_NEVER_READ = (".git", ".hg", ".env", ".env.*", "!.env.example", "!.env.sample", "!.env.template")


def is_secret(path: str) -> bool:
    return _matches(_NEVER_READ, path.lower())


def may_read(contract: Contract, path: str) -> bool:
    return _matches(contract.readable, path) and not is_secret(path)


def may_edit(contract: Contract, path: str) -> bool:
    return may_read(contract, path) and _matches(contract.editable, path)


def require_readable(contract: Contract, path: str) -> None:
    if not may_read(contract, path):
        suggestion = "Work without it, or tell the user why it is needed."
        raise Refusal("not_permitted", f"This task may not read {path}.", suggestion, path)


def require_editable(contract: Contract, path: str) -> None:
    if not contract.editable:
        raise Refusal("not_permitted", "This task is read-only.", "Answer in words.", path)
    if not may_edit(contract, path):
        suggestion = f"Editable paths: {', '.join(contract.editable)}. Tell the user if that is not enough."
        raise Refusal("not_permitted", f"This task may not edit {path}.", suggestion, path)


def _matches(patterns: tuple[str, ...], path: str) -> bool:
    return _compiled(patterns).match_file(path)


@lru_cache(maxsize=64)
def _compiled(patterns: tuple[str, ...]) -> GitIgnoreSpec:
    return GitIgnoreSpec.from_lines(patterns)
