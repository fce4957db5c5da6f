"""The sandbox backends, which turn a policy into a command line: bubblewrap on Linux, Seatbelt on macOS."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

from lsp_agent.sandbox.policy import Policy

Mount: TypeAlias = tuple[Path, Sequence[str | Path]]


@dataclass(frozen=True)
class Backend:
    name: str
    program: str
    arguments: Callable[[Policy, Path, Sequence[Mount]], list[str]]


def _bubblewrap(policy: Policy, folder: Path, mounts: Sequence[Mount]) -> list[str]:
    everything: list[Mount] = [
        *((p, ("--tmpfs", p) if p.is_dir() else ("--ro-bind", "/dev/null", p)) for p in policy.hidden),
        *((path, ("--ro-bind", path, path)) for path in policy.readable),
        *((path, ("--bind", path, path)) for path in policy.writable),
        *((link, ("--symlink", target, link)) for link, target in policy.links.items()),
        *mounts,
    ]
    return [
        *("--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL"),
        *(["--share-net"] if policy.network else []),
        *("--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"),
        *(str(word) for _, words in sorted(everything, key=lambda mount: mount[0].parts) for word in words),
        *("--chdir", str(folder), "--"),
    ]


def _seatbelt(policy: Policy, folder: Path, mounts: Sequence[Mount]) -> list[str]:
    """The last rule that matches wins. Paths go in as parameters, so that none can be read as a rule."""
    rules = sorted(
        [
            *((path, "deny file-read-data") for path in policy.hidden),
            *((path, "allow file-read-data") for path in policy.readable),
            *((path, "allow file-read-data file-write*") for path in (*policy.writable, Path("/dev"))),
        ],
        key=lambda rule: rule[0].parts,
    )
    profile = [
        "(version 1) (allow default) (deny file-write*) (deny appleevent-send lsopen)",
        '(deny mach-lookup (global-name "com.apple.SecurityServer"))',
        *([] if policy.network else ["(deny network*)"]),
        *(f'({rule} (subpath (param "P{number}")))' for number, (_, rule) in enumerate(rules)),
    ]
    return [*(f"-DP{number}={path}" for number, (path, _) in enumerate(rules)), "-p", "\n".join(profile)]


BUBBLEWRAP = Backend("bubblewrap", "bwrap", _bubblewrap)
SEATBELT = Backend("sandbox-exec", "sandbox-exec", _seatbelt)
