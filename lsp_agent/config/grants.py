"""The commands that the user has allowed for good, in one project. These calls block."""

import json
from pathlib import Path

from lsp_agent.config.home import Home, project_key
from lsp_agent.core.errors import UserError
from lsp_agent.core.json_names import as_json
from lsp_agent.core.wishes import Wish

FORMAT = 1


def remembered(home: Home, root: Path) -> list[Wish]:
    file = _file(home, root)
    try:
        lines = [json.loads(line) for line in file.read_text("utf-8-sig").splitlines() if line.strip()]
        return [
            Wish(
                line["command"],
                line["network"],
                tuple(line["exposed"]),
                False,
                line["confined"],
                line.get("kind", "shell"),
            )
            for line in lines
        ]
    except FileNotFoundError:
        return []
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise UserError(f"{file} is damaged. Mend it, or run `lsp-agent trust --revoke`.") from error


def remember(home: Home, root: Path, wish: Wish) -> None:
    file = _file(home, root)
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with file.open("a", encoding="utf-8") as stream:
        stream.write(json.dumps({"format": FORMAT, **as_json(wish)}) + "\n")


def forget(home: Home, root: Path) -> None:
    _file(home, root).unlink(missing_ok=True)


def _file(home: Home, root: Path) -> Path:
    return home.data / "grants" / f"{project_key(root)}.jsonl"
