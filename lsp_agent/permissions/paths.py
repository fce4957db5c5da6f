"""The paths that a task may read and edit."""

from functools import lru_cache

from pathspec import GitIgnoreSpec

from lsp_agent.core.errors import Refusal
from lsp_agent.core.tasks import Contract

# Compared in lower case, since macOS and Windows open these under any case.
_HISTORY = (".git", ".hg")
_KEY_FILES = (
    *(".env", ".env.*", "*.env", ".envrc", "!.env.example", "!.env.sample", "!.env.template", "!example.env"),
    *("*.pem", "*.key", "*.p12", "*.pfx", "*.jks", "*.keystore", "id_rsa", "id_ecdsa", "id_ed25519", ".ssh"),
    *(".netrc", ".pgpass", ".pypirc", ".git-credentials", ".aws", "credentials.json", "*.tfstate"),
)


def is_secret(path: str) -> bool:
    return matches((*_KEY_FILES, *_HISTORY), path.lower())


def may_read(contract: Contract, path: str) -> bool:
    is_locked = is_secret(path) and (matches(_HISTORY, path.lower()) or not matches(contract.unlocked, path))
    is_named = matches(contract.readable, path) and not _forbids(contract.unreadable, path)
    return is_named and not is_locked and (contract.within is None or may_read(contract.within, path))


def may_edit(contract: Contract, path: str) -> bool:
    is_named = matches(contract.editable, path) and not _forbids(contract.uneditable, path)
    return (
        is_named and may_read(contract, path) and (contract.within is None or may_edit(contract.within, path))
    )


def reads_everything(contract: Contract) -> bool:
    """Apart from key files."""
    is_open = contract.readable == Contract().readable and not contract.unreadable
    return is_open and (contract.within is None or reads_everything(contract.within))


def readable_side(contract: Contract) -> list[tuple[str, ...]]:
    """Equal for two contracts that differ only in what may be edited."""
    own = [contract.readable, contract.unreadable, contract.unlocked]
    return sorted({*own, *(readable_side(contract.within) if contract.within else ())})


def require_readable(contract: Contract, path: str) -> None:
    if not may_read(contract, path):
        suggestion = "Work without it, or tell the user why it is needed."
        raise Refusal("not_permitted", f"This task may not read {path}.", suggestion, path)


def require_editable(contract: Contract, path: str) -> None:
    if not contract.editable:
        raise Refusal("not_permitted", "This task is read-only.", "Answer in words.", path)
    if _is_denied(contract, path):
        suggestion = "Leave it as it is, and tell the user if it needs a change."
        raise Refusal("not_permitted", f"The user's rules deny edits to {path}.", suggestion, path)
    if not may_edit(contract, path):
        suggestion = f"Editable paths: {', '.join(contract.editable)}. Tell the user if that is not enough."
        raise Refusal("not_permitted", f"This task may not edit {path}.", suggestion, path)


def _forbids(patterns: tuple[str, ...], path: str) -> bool:
    return bool(patterns) and matches(tuple(map(str.lower, patterns)), path.lower())


def matches(patterns: tuple[str, ...], path: str) -> bool:
    return _compiled(patterns).match_file(path)


@lru_cache(maxsize=64)
def _compiled(patterns: tuple[str, ...]) -> GitIgnoreSpec:
    return GitIgnoreSpec.from_lines(patterns)


def _is_denied(contract: Contract | None, path: str) -> bool:
    return contract is not None and (_forbids(contract.uneditable, path) or _is_denied(contract.within, path))
