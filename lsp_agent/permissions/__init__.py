"""What a task may touch, run and be told. Pure: it decides, and never asks."""

from lsp_agent.permissions.paths import (
    holds_secrets,
    is_secret,
    matches,
    may_edit,
    may_read,
    reads_everything,
    require_editable,
    require_readable,
)

__all__ = [
    "holds_secrets",
    "is_secret",
    "matches",
    "may_edit",
    "may_read",
    "reads_everything",
    "require_editable",
    "require_readable",
]
