"""Which projects the user trusts. Trust covers what a project asked for, and lapses when that changes."""

import json
from dataclasses import dataclass
from pathlib import Path

from lsp_agent.config.home import Home, project_key
from lsp_agent.core.errors import UserError
from lsp_agent.core.messages import Json

FORMAT = 2  # the first describes programs as release 0.1.0 found them, from a member's folder too
PROGRAMS = "programs"  # beside the settings, in what a project wants trust for


@dataclass(frozen=True)
class Record:
    """What the user allowed in one folder."""

    folder: Path
    settings: Json
    programs: list[str]
    is_first_format: bool


def read(home: Home, folder: Path) -> Record | None:
    stored = _stored(_file(home, folder))
    allows = stored.get("allows")
    if not isinstance(allows, dict):
        return None
    programs = allows.pop(PROGRAMS, [])
    if not (isinstance(programs, list) and all(isinstance(line, str) for line in programs)):
        return None
    return Record(folder, allows, programs, stored.get("format") != FORMAT)


def folders_below(home: Home, root: Path) -> list[Path]:
    """The folders inside a root that have a record of their own."""
    folders = (Path(str(_stored(file).get("root"))) for file in (home.data / "trust").glob("*.json"))
    return sorted(folder for folder in folders if root in folder.parents)


def grant(home: Home, root: Path, wanted: Json) -> None:
    file = _file(home, root)
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps({"format": FORMAT, "root": str(root), "allows": wanted}, indent=2))
    except OSError as error:
        raise UserError(f"{file} cannot be written: {error.strerror}.") from error


def revoke(home: Home, root: Path) -> None:
    _file(home, root).unlink(missing_ok=True)


def _stored(file: Path) -> Json:
    try:
        stored = json.loads(file.read_bytes())
    except (OSError, ValueError):
        return {}
    return stored if isinstance(stored, dict) else {}


def _file(home: Home, root: Path) -> Path:
    return home.data / "trust" / f"{project_key(root)}.json"
