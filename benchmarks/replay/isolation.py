"""Gives the benchmark, and so every program that it starts, a scrubbed environment and no network."""

import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_OUTER_NETWORK = "REPLAY_OUTER_NETWORK"
_SETTINGS = {
    "LANG": "C.UTF-8",
    "NO_COLOR": "1",
    # Without these, the tools look for a daemon, a cloud cache, a compiler or a newer release.
    "CGO_ENABLED": "0",
    "GOPROXY": "off",
    "GOTOOLCHAIN": "local",
    "NX_DAEMON": "false",
    "NX_NO_CLOUD": "true",
    "PYRIGHT_PYTHON_IGNORE_WARNINGS": "1",
    "pnpm_config_pm_on_fail": "ignore",
    # An old commit's lock file must not change the installed dependencies.
    "UV_NO_SYNC": "1",
    "UV_OFFLINE": "1",
    "pnpm_config_verify_deps_before_run": "false",
}


def restart_isolated() -> None:
    """Replaces this process with the same command in a new network namespace, unless it is in one."""
    unshare = shutil.which("unshare")
    ip = shutil.which("ip") or shutil.which("ip", path="/usr/sbin:/sbin")
    if not unshare or not ip:
        sys.exit("The benchmark needs Linux's `unshare` and `ip` to cut off the network.")
    network = str(Path("/proc/self/ns/net").readlink())
    if os.environ.get(_OUTER_NETWORK, network) != network:
        return
    # With our own environment on PATH, its checkers would stand in for those of a clone.
    ours = Path(sys.prefix, "bin") if sys.prefix != sys.base_prefix else None
    path = os.pathsep.join(folder for folder in os.get_exec_path() if Path(folder) != ours)
    namespaces = ["--net"] if os.geteuid() == 0 else ["--net", "--map-root-user"]
    with_loopback = ["sh", "-c", '"$0" link set lo up && exec "$@"', ip]
    command = [unshare, *namespaces, *with_loopback, sys.executable, *sys.orig_argv[1:]]
    os.execve(unshare, command, {**_SETTINGS, "PATH": path, _OUTER_NETWORK: network})


@contextmanager
def temporary_home() -> Iterator[Path]:
    """Makes a scratch folder, and points HOME into it for the rest of the process."""
    with tempfile.TemporaryDirectory(prefix="replay-", ignore_cleanup_errors=True) as name:
        scratch = Path(name).resolve()
        (scratch / "home").mkdir()
        os.environ["HOME"] = str(scratch / "home")
        yield scratch
