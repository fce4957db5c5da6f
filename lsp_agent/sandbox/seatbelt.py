"""The sandbox of macOS: a profile that denies all but what a policy and a build need. These calls block."""

import re
import socket
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from lsp_agent import process
from lsp_agent.sandbox.policy import Policy

_NETSTAT = "/usr/sbin/netstat"
# Not the pasteboard, Launch Services, Apple events or launchd, which would act for it outside the sandbox.
_SERVICES = (
    "system.opendirectoryd.libinfo",  # the names of users
    "system.opendirectoryd.membership",
    "system.notification_center",  # the time zone
    "system.logger",
    "logd",
    "bsd.dirhelper",
    "PowerManagement.control",
)
# The keychain is reached through SecurityServer too, so these come only with the network.
_NETWORK_SERVICES = (
    *("SecurityServer", "trustd", "trustd.agent", "ocspd"),  # they verify certificates
    *("networkd", "dnssd.service", "SystemConfiguration.configd", "SystemConfiguration.DNSConfiguration"),
)
# Not kern.procargs2, which holds the environment of every process of the user's, and so our keys.
_SYSCTLS = (
    *("hw.", "machdep.", "vm.", "sysctl.", "net.routetable.", "security.mac.lockdown_mode_state"),
    *("kern.os", "kern.max", "kern.version", "kern.hostname", "kern.argmax", "kern.ngroups", "kern.boottime"),
    *("kern.usrstack", "kern.secure_kernel", "kern.tcsm_", "kern.proc.pid.", "kern.proc.pgrp."),
)
_BASE = (
    "(version 1)",
    "(deny default)",
    "(allow process-exec process-fork)",
    "(allow signal process-info* (target same-sandbox))",
    "(allow ipc-posix-sem ipc-posix-shm)",  # Python's multiprocessing
    '(allow sysctl-write (sysctl-name "kern.grade_cputype") (sysctl-name "kern.tcsm_enable"))',  # Java, V8
    '(allow iokit-open (iokit-registry-entry-class "RootDomainUserClient"))',
    "(allow system-socket (socket-domain AF_UNIX))",
    '(allow file-read* (subpath "/"))',
    # Terminals of its own making, and not the user's.
    '(deny file-read* (regex #"^/dev/ttys"))',
    "(allow pseudo-tty)",
    '(allow file-read* file-write* file-ioctl (require-all (regex #"^/dev/ttys") '
    '(extension "com.apple.sandbox.pty")))',
    '(allow file-write* file-ioctl (literal "/dev/null") (literal "/dev/zero") (literal "/dev/ptmx") '
    '(literal "/dev/dtracehelper") (subpath "/dev/fd"))',
)
_NETWORK = (
    '(allow network-bind network-inbound (local ip "*:*"))',
    '(allow network-outbound (remote ip "*:*") (literal "/private/var/run/mDNSResponder"))',
    "(allow system-socket (require-all (socket-domain AF_SYSTEM) (socket-protocol 2)))",
)
# Given no template, the mktemp of macOS passes over TMPDIR for a folder that all the user's programs share.
_MKTEMP = """#!/bin/sh
flags= prefix=tmp
has_no_template() {
  while getopts :dqut: flag; do
    case $flag in t) prefix=$OPTARG ;; [dqu]) flags="$flags -$flag" ;; *) return 1 ;; esac
  done
  [ "$OPTIND" -gt $# ]
}
has_no_template "$@" && exec /usr/bin/mktemp $flags "${TMPDIR%/}/$prefix.XXXXXXXX"
exec /usr/bin/mktemp "$@"
"""


def arguments(policy: Policy, folder: Path) -> list[str]:
    """The last rule that matches wins. Paths go in as parameters, so that none can be read as a rule."""
    rules = [*_path_rules(policy, folder)]
    services = (*_SERVICES, *(_NETWORK_SERVICES if policy.network else ()))
    profile = [
        *_BASE,
        *(f'(allow sysctl-read (sysctl-name-prefix "{name}"))' for name in _SYSCTLS),
        *(f'(allow mach-lookup (global-name "com.apple.{name}"))' for name in services),
        *(_NETWORK if policy.network else _loopback_rules()),
        *(f'({rule} ({extent} (param "P{number}")))' for number, (rule, extent, _) in enumerate(rules)),
    ]
    return [*(f"-DP{number}={path}" for number, (_, _, path) in enumerate(rules)), "-p", "\n".join(profile)]


def variables(scratch: Path, cache: Path) -> dict[str, str]:
    """Nothing can be mounted over the usual places, so programs are sent to ours."""
    return {
        "TMPDIR": str(scratch),
        "TMPPREFIX": str(scratch / "zsh"),
        "GOCACHE": str(cache / "go-build"),  # Go and clang ignore XDG_CACHE_HOME there
        "CLANG_MODULE_CACHE_PATH": str(cache / "clang"),
    }


def make_shims(scratch: Path) -> Path:
    """Returns a folder for the front of PATH."""
    folder = scratch / ".bin"
    folder.mkdir()
    (folder / "mktemp").write_text(_MKTEMP)
    (folder / "mktemp").chmod(0o755)
    return folder


def _path_rules(policy: Policy, folder: Path) -> Iterator[tuple[str, str, Path]]:
    """A hidden file cannot even be looked at, so that a program takes it for missing and goes on."""
    nested = [
        *(("deny file-read*", "subpath", path) for path in policy.hidden),
        *(("allow file-read*", "subpath", path) for path in policy.readable),
        # With network*, for the sockets that it makes there.
        *(("allow file-read* file-write* network*", "subpath", path) for path in policy.writable),
    ]
    yield from sorted(nested, key=lambda rule: rule[2].parts)
    shown = (*policy.readable, *policy.writable, *policy.links)
    on_the_way = {*policy.links, *(parent for path in shown for parent in path.parents)}
    for path in sorted(on_the_way | {*folder.parents}):
        if any(map(path.is_relative_to, policy.hidden)):
            # bun and esbuild list each folder above the one that they run in.
            yield (
                "allow file-read*" if path in folder.parents else "allow file-read-metadata",
                "literal",
                path,
            )


def _loopback_rules() -> list[str]:
    """It shares the user's loopback. It may reach servers of its own there, and none that runs already."""
    if (ports := _listening_ports()) is None:
        return []
    return [
        '(allow network-bind network-inbound (local tcp "localhost:*"))',
        '(allow network-outbound (remote tcp "localhost:*"))',
        *(f'(deny network-outbound (remote tcp "localhost:{port}"))' for port in sorted(ports)),
    ]


def _listening_ports() -> set[int] | None:
    """None if they are not known. A list that lacks a listener of our own may lack others."""
    with suppress(OSError), socket.create_server(("127.0.0.1", 0)) as ours:
        listed = process.quick_output([_NETSTAT, "-an", "-p", "tcp"], Path("/")) or b""
        ports = {int(port) for port in re.findall(rb"\.(\d+) +\S+ +LISTEN", listed)}
        if (port := ours.getsockname()[1]) in ports:
            return ports - {port}
    return None
