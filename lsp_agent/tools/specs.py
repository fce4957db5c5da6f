"""The names, descriptions and schemas of the standing tools, from `specs.toml`."""

import tomllib
from importlib import resources
from typing import Literal

from lsp_agent.core.messages import ToolSpec

EditFormat = Literal["edit", "patch"]

_SPECS = tuple(
    ToolSpec(name, table.pop("description"), {"type": "object", **table})
    for name, table in tomllib.loads(
        resources.files(__package__).joinpath("specs.toml").read_text("utf-8")
    ).items()
)


def standing(edit_format: EditFormat) -> tuple[ToolSpec, ...]:
    """All ten, with the one editing tool that suits the model."""
    left_out = "apply_patch" if edit_format == "edit" else "edit"
    return tuple(spec for spec in _SPECS if spec.name != left_out)
