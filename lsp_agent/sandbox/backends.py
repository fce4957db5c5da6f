"""The sandbox backends, which turn a policy into a command line: bubblewrap on Linux, Seatbelt on macOS."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

from lsp_agent.sandbox import seatbelt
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


BUBBLEWRAP = Backend("bubblewrap", "bwrap", _bubblewrap)
SEATBELT = Backend(
    "sandbox-exec", "sandbox-exec", lambda policy, folder, _: seatbelt.arguments(policy, folder)
)
