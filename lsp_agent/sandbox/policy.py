"""The sandbox policy: which paths a confined program can read and write. These calls block."""

import os
import re
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from lsp_agent.config.home import Home
from lsp_agent.project.environments import cargo_home, is_environment
from lsp_agent.sandbox.activation import cargo_settings, corepack_home

# In the user's home, which is hidden otherwise. Compilers and their packages, but no credentials.
_TOOLCHAINS = (
    *(".asdf", ".bun", ".deno", ".m2/repository", ".nvm"),
    *(".pyenv", ".rbenv", ".rustup", ".sdkman", ".volta", "go/bin", "go/pkg", ".cache/pypoetry/virtualenvs"),
    *(".local/bin", ".local/lib", ".local/pipx", ".local/share/fnm", ".local/share/mise/installs"),
    *(".local/share/pipx", ".local/share/uv/python", ".local/share/uv/tools", ".local/share/virtualenvs"),
    *(".local/share/pnpm", "Library/pnpm", ".yarn/berry/cache", ".tool-versions"),
    *(".local/share/pypoetry/venv", "Library/Caches/pypoetry/virtualenvs", "Library/Python", "Library/Java"),
    *(f"Library/Application Support/{name}" for name in ("pypoetry/venv", "pipx", "hatch/env", "fnm")),
)
_TOOLCHAIN_VARIABLES = ("VIRTUAL_ENV", "CONDA_PREFIX", "RUSTUP_HOME", "GOROOT", "GOMODCACHE", "JAVA_HOME")
_CREDENTIALS = ("credentials", "credentials.toml", ".condarc", ".npmrc", "etc/npmrc", "pip.conf")
_SHARED = ("/tmp", "/var/tmp", "/run", "/media", "/mnt", "/Volumes")


@dataclass(frozen=True)
class Policy:
    """All else is readable. Of two nested paths the deeper one decides."""

    hidden: tuple[Path, ...]
    readable: tuple[Path, ...]
    writable: tuple[Path, ...]
    network: bool
    links: dict[Path, Path]  # hidden ones, on the way to something readable


def policy_for(
    root: Path,
    home: Home,
    readable: Iterable[Path],
    writable: Iterable[Path],
    *,
    environments: Iterable[Path] = (),
    network: bool = False,
) -> Policy:
    """The project itself is hidden too: a caller shows what it wants seen of it."""
    private = (
        Path.home(),
        home.settings,
        home.data,
        home.cache,
        root,
        *map(Path, (tempfile.gettempdir(), *_SHARED)),
    )
    hidden = {folder for folder in _existing(private) if folder != folder.parent}
    named = [*_toolchains(root, environments)]
    toolchains = [
        folder
        for folder in _existing(named)
        if not folder.is_relative_to(root) and not any(other.is_relative_to(folder) for other in hidden)
    ]
    readable = [*readable]
    asked = _existing([*readable, Path("/etc/resolv.conf")] if network else readable)
    covered = [folder for folder in toolchains if any(map(folder.is_relative_to, hidden))]
    keys = (folder / name for folder in (*toolchains, cargo_home()) for name in _CREDENTIALS)
    in_sight = [
        file
        for file in _existing([*keys, *_listening_sockets()])
        if any(map(file.is_relative_to, covered)) or not any(map(file.is_relative_to, hidden))
    ]
    hidden |= {path for path in in_sight if not any(map(path.is_relative_to, asked))}
    written = tuple(_existing(writable))
    # An environment that is being installed is a toolchain too, and all of it must stay writable.
    shown = (*(folder for folder in covered if not any(map(folder.is_relative_to, written))), *asked)
    links = {
        link: link.resolve()
        for link in _links_among([*named, *readable])
        if any(map(link.is_relative_to, hidden))
        and not any(map(link.is_relative_to, (root, *shown, *written)))
    }
    return Policy(tuple(sorted(hidden - {*asked})), shown, written, network, links)


def _links_among(paths: Iterable[Path]) -> set[Path]:
    steps = {step for path in paths if path.is_absolute() for step in (path, *path.parents)}
    return {step.parent.resolve() / step.name for step in steps if os.path.islink(step)}  # noqa: PTH114


def _toolchains(root: Path, environments: Iterable[Path]) -> Iterator[Path]:
    yield from (Path.home() / name for name in _TOOLCHAINS)
    yield from (Path(os.environ[name]) for name in _TOOLCHAIN_VARIABLES if name in os.environ)
    yield corepack_home()
    yield from (cargo_home() / name for name in ("bin", "git", "registry"))
    yield from cargo_settings()
    go_paths = filter(None, os.environ.get("GOPATH", "").split(os.pathsep))
    yield from (Path(folder, name) for folder in go_paths for name in ("bin", "pkg"))
    yield from (parent / "node_modules" for parent in root.parents)
    # The project's links can lead anywhere, so what they lead to must itself be a Python.
    own = [*(root / name for name in (".venv", "venv", "env")), *environments]
    yield from filter(is_environment, own)
    steps = (step for folder in own for step in _link_chain(folder / "bin" / "python"))
    interpreters = filter(_is_interpreter, steps)
    for folder in (*map(Path, os.get_exec_path()), *(python.parent for python in interpreters)):
        yield folder
        # A whole installation, unless it is ~/.local, where programs keep their data too.
        if folder.name == "bin" and folder.parent.name != ".local" and _existing([folder.parent / "lib"]):
            yield folder.parent


def _link_chain(file: Path) -> Iterator[Path]:
    """Each place on the way from a link to its file. uv reaches its Pythons through a linked folder."""
    if not _existing([file]):
        return
    yield file.resolve()
    while file.is_symlink():
        file = Path(os.path.normpath(file.parent.resolve() / file.readlink()))
        if _is_interpreter(file.resolve()):
            yield file


def _is_interpreter(file: Path) -> bool:
    return file.parent.name == "bin" and file.name.startswith(("python", "pypy"))


def _listening_sockets() -> list[Path]:
    """A socket on a read-only mount still takes connections."""
    with suppress(OSError):
        return [*map(Path, re.findall(r" (/.+)", os.fsdecode(Path("/proc/net/unix").read_bytes())))]
    return []


def _existing(paths: Iterable[Path]) -> list[Path]:
    # Unlike Path.exists, this takes a path that we may not look at.
    return sorted({path.resolve() for path in paths if path.is_absolute() and os.path.exists(path)})  # noqa: PTH110
