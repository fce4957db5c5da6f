"""The names, descriptions and schemas of the tools, from the TOML files here."""

import tomllib
from importlib import resources
from typing import Literal

from lsp_agent.core.messages import ToolSpec

EditFormat = Literal["edit", "patch"]


def _specs(file: str) -> tuple[ToolSpec, ...]:
    tables = tomllib.loads(resources.files(__package__).joinpath(file).read_text("utf-8"))
    return tuple(
        ToolSpec(name, table.pop("description"), {"type": "object", **table})
        for name, table in tables.items()
    )


_SPECS = _specs("specs.toml")
UNLISTED = _specs("unlisted.toml")


def offered(edit_format: EditFormat) -> tuple[ToolSpec, ...]:
    """All ten, with the one editing tool that suits the model."""
    left_out = "apply_patch" if edit_format == "edit" else "edit"
    return tuple(spec for spec in _SPECS if spec.name != left_out)
