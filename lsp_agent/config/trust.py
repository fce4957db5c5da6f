"""Which projects the user trusts. Trust covers what a project asked for, and lapses when that changes."""

import json
from pathlib import Path

from lsp_agent.config.home import Home, project_key
from lsp_agent.core.errors import UserError
from lsp_agent.core.messages import Json

FORMAT = 1


def is_trusted(home: Home, root: Path, wanted: Json) -> bool:
    try:
        record = json.loads(_file(home, root).read_bytes())
    except (OSError, ValueError):
        return False
    return isinstance(record, dict) and record.get("allows") == wanted


def grant(home: Home, root: Path, wanted: Json) -> None:
    file = _file(home, root)
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps({"format": FORMAT, "root": str(root), "allows": wanted}, indent=2))
    except OSError as error:
        raise UserError(f"{file} cannot be written: {error.strerror}.") from error


def revoke(home: Home, root: Path) -> None:
    _file(home, root).unlink(missing_ok=True)


def _file(home: Home, root: Path) -> Path:
    return home.data / "trust" / f"{project_key(root)}.json"
