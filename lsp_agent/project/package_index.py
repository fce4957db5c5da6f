"""The user's settings for their package index, which the sandbox hides from other commands. These block."""

import os
import re
import shutil
from contextlib import suppress
from pathlib import Path

import platformdirs

from lsp_agent import process
from lsp_agent.project.files import ProjectFiles
from lsp_agent.workspace.snapshot import Snapshot

_IN_THE_HOME = (".netrc", ".npmrc", ".pip", ".yarnrc", ".yarnrc.yml", ".local/share/uv/credentials")
_PATH_VARIABLES = re.compile(
    r"NETRC|SSL_CERT_(FILE|DIR)|REQUESTS_CA_BUNDLE|NODE_EXTRA_CA_CERTS|UV_CREDENTIALS_DIR"
    r"|(PIP|UV)_(CONFIG_FILE|(CLIENT_)?CERT|FIND_LINKS|CONSTRAINT)|NPM_CONFIG_(USERCONFIG|GLOBALCONFIG|CAFILE)",
    re.IGNORECASE,
)
_INDEX_SECRET = re.compile(r"(UV|PIP|NPM|PNPM|YARN)_(?!PUBLISH)|NODE_AUTH_TOKEN", re.IGNORECASE)


def settings_files() -> tuple[Path, ...]:
    """Find the files and folders that say which index to use, and how to log in to it."""
    settings = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    places = [Path.home() / name for name in _IN_THE_HOME]
    for manager in ("pip", "uv", "pnpm"):
        places += (settings / manager, platformdirs.user_config_path(manager, appauthor=False))
    places.append(Path.home() / "Library/Preferences/pnpm")
    if npm := shutil.which("npm"):
        places.append(Path(npm).parent.parent / "etc/npmrc")
    for name, value in os.environ.items():
        if _PATH_VARIABLES.fullmatch(name):
            places += (Path(part) for part in (value, *value.split()))
    # Unlike Path.exists, this takes any text.
    return tuple(place for place in dict.fromkeys(places) if place.is_absolute() and os.path.exists(place))  # noqa: PTH110


def credentials(snapshot: Snapshot) -> dict[str, str]:
    """Give the secret variables that the managers read, or that the user's saved settings refer to.

    A draft cannot add to these, and a provider's key is never among them.
    """
    files = ProjectFiles(snapshot.saved())
    texts = [files.text(path) for path in (".npmrc", *files.named(".npmrc", "requirements*.txt"))]
    for file in settings_files():
        with suppress(OSError):
            texts += [file.read_text("utf-8", "replace")] if "npmrc" in file.name else []
    referred_to = set(re.findall(r"\$\{(\w+)", "\n".join(texts)))
    secrets = process.users_credentials()
    return {name: secrets[name] for name in secrets if name in referred_to or _INDEX_SECRET.match(name)}


def install_variables(manager: str, cache: Path) -> dict[str, str]:
    """Keep an install from asking questions, and from writing where the user's own installs do."""
    if manager == "pnpm":
        settings = {"store_dir": str(cache / "pnpm-store"), "frozen_lockfile": "false"}
        variables = {
            f"{tool}_config_{key}": value for tool in ("npm", "pnpm") for key, value in settings.items()
        }
        folders = {"PNPM_HOME": "pnpm", "XDG_STATE_HOME": "state", "COREPACK_HOME": "corepack"}
        return variables | {name: str(cache / folder) for name, folder in folders.items()}
    if manager == "npm":
        return {f"npm_config_{key}": "false" for key in ("audit", "fund", "update_notifier")}
    return {
        "UV_NO_SYNC": "0",
        "UV_PROJECT_ENVIRONMENT": ".venv",
        "UV_PYTHON_DOWNLOADS": "never",
        "UV_LINK_MODE": "copy",
        "PIP_NO_INPUT": "1",
        "PIP_USER": "0",
        "PIP_DISABLE_PIP_VERSION_CHECK": "1",
    }
