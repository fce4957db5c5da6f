"""JSON files as editors save them, and where each came from. These calls block."""

from dataclasses import dataclass
from pathlib import Path

from lsp_agent.core import plain_json
from lsp_agent.core.messages import Json
from lsp_agent.guidance.front_matter import Unusable, read_markdown


@dataclass(frozen=True)
class Source:
    file: Path
    content: Json
    plugin: Path | None = None  # its folder
    member: Path | None = None  # the folder below the root that it belongs to, where its programs run

    @property
    def has_servers(self) -> bool:
        return bool(self.plugin) or self.file.name.endswith("mcp.json")

    def table(self, key: str) -> Json:
        """Raises `Unusable`."""
        found = self.content.get(key) or {}
        if not isinstance(found, dict):
            raise Unusable(f"has a {key} that is not an object")
        return found


def read_json(file: Path) -> Json:
    """Nothing, if there is no such file. Raises `Unusable`."""
    if not file.exists() or not (text := read_markdown(file, errors="strict")).strip():
        return {}
    try:
        content = plain_json.loads(text)
    except (ValueError, RecursionError) as error:
        raise Unusable(f"is not JSON: {str(error).replace('<string>:', 'line ')}") from error
    if not isinstance(content, dict):
        raise Unusable("is not a JSON object")
    return content
