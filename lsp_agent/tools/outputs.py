"""Long results of earlier calls, which `read` and `search` take in place of a path, as `output:3`."""

import re

from lsp_agent.core.errors import ToolError
from lsp_agent.core.text import FileText
from lsp_agent.tools.context import Context


def kept_output(name: str, context: Context) -> FileText | None:
    """None for a name that is an ordinary path."""
    if not (found := re.fullmatch(r"output:(\d{1,9})", name)):
        return None
    if not 1 <= int(found[1]) <= len(context.outputs):
        raise ToolError("not_found", f"There is no {name}.", "Use a name that a result gave you.")
    return context.outputs[int(found[1]) - 1]
