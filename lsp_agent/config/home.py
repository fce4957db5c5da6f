"""Where the user's own settings, sessions and caches live, and which folder is a project."""

import os
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from lsp_agent.core.text import digest

PLUGINS = "plugins"
PROJECT_FILE = ".lsp-agent/config.toml"


@dataclass(frozen=True)
class Home:
    settings: Path
    data: Path
    cache: Path

    @classmethod
    def locate(cls) -> "Home":
        if moved := os.environ.get("LSP_AGENT_HOME"):
            folder = Path(moved).expanduser().absolute()
            return cls(folder, folder, folder / "cache")
        folders = platformdirs.PlatformDirs("lsp-agent", appauthor=False)
        return cls(folders.user_config_path, folders.user_data_path, folders.user_cache_path)


def installed_plugins(settings_folder: Path) -> list[Path]:
    return sorted(folder for folder in (settings_folder / PLUGINS).glob("*") if folder.is_dir())


def project_key(root: Path) -> str:
    """Names a project's files in the home folder."""
    return f"{root.name[:40]}-{digest(str(root))[:12]}"
