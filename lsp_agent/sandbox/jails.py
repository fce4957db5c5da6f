"""The command lines that hold a program within its bounds: bubblewrap on Linux, Seatbelt on macOS."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

from lsp_agent.sandbox.bounds import Bounds

Mount: TypeAlias = tuple[Path, Sequence[str | Path]]


@dataclass(frozen=True)
class Jail:
    name: str
    program: str
    arguments: Callable[[Bounds, Path, Sequence[Mount]], list[str]]


def _bubblewrap(bounds: Bounds, folder: Path, mounts: Sequence[Mount]) -> list[str]:
    everything: list[Mount] = [
        *((p, ("--tmpfs", p) if p.is_dir() else ("--ro-bind", "/dev/null", p)) for p in bounds.hidden),
        *((path, ("--ro-bind", path, path)) for path in bounds.readable),
        *((path, ("--bind", path, path)) for path in bounds.writable),
        *((link, ("--symlink", target, link)) for link, target in bounds.links.items()),
        *mounts,
    ]
    return [
        *("--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL"),
        *["--share-net"] * bounds.network,
        *("--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"),
        *(str(word) for _, words in sorted(everything, key=lambda mount: mount[0].parts) for word in words),
        *("--chdir", str(folder), "--"),
    ]


def _seatbelt(bounds: Bounds, folder: Path, mounts: Sequence[Mount]) -> list[str]:
    """The last rule that matches wins. Paths go in as parameters, so that none can be read as a rule."""
    rules = sorted(
        [
            *((path, "deny file-read-data") for path in bounds.hidden),
            *((path, "allow file-read-data") for path in bounds.readable),
            *((path, "allow file-read-data file-write*") for path in (*bounds.writable, Path("/dev"))),
        ],
        key=lambda rule: rule[0].parts,
    )
    profile = [
        "(version 1) (allow default) (deny file-write*) (deny appleevent-send lsopen)",
        '(deny mach-lookup (global-name "com.apple.SecurityServer"))',
        *(["(deny network*)"] * (not bounds.network)),
        *(f'({rule} (subpath (param "P{number}")))' for number, (_, rule) in enumerate(rules)),
    ]
    return [*(f"-DP{number}={path}" for number, (path, _) in enumerate(rules)), "-p", "\n".join(profile)]


BUBBLEWRAP = Jail("bubblewrap", "bwrap", _bubblewrap)
SEATBELT = Jail("sandbox-exec", "sandbox-exec", _seatbelt)
