"""Says why this machine has no sandbox, and what to do about it."""

import re

from lsp_agent.system import host

# AppArmor lets bwrap make its namespaces, and then denies it every right in them.
_STOPPED_BY_APPARMOR = re.compile(r"Failed RTM_NEW(ADDR|LINK)|setting up [ug]id map: Permission denied")
_NO_NAMESPACES = re.compile(r"(?i)(create|creating) new namespace|mount proc|make / slave|pivot_root")
_APPARMOR_REMEDY = (
    "AppArmor restricts user namespaces, as on Ubuntu 24.04. Allow them for bwrap: "
    "`sudo apt install apparmor-profiles && "
    "sudo cp /usr/share/apparmor/extra-profiles/bwrap-userns-restrict /etc/apparmor.d/ && "
    "sudo apparmor_parser -r /etc/apparmor.d/bwrap-userns-restrict`"
)
_NAMESPACES_REMEDY = (
    "User namespaces are not allowed here. In a container, its seccomp and AppArmor profiles must allow "
    "them. Elsewhere, see the sysctls user.max_user_namespaces and kernel.unprivileged_userns_clone"
)


def cause_and_remedy(program: str | None, complaint: str) -> str:
    """`program` is the one that was tried and made this complaint, or None if none is installed."""
    if program is None:
        if host.IS_WINDOWS:
            return "There is no sandbox for Windows. In WSL 2, bubblewrap gives one"
        return "sandbox-exec is not on PATH" if host.IS_MACOS else "On Linux, install bubblewrap"
    cause = f"{program} is installed, but fails: {complaint.removeprefix(f'{program}: ').rstrip('.')}"
    if _STOPPED_BY_APPARMOR.search(complaint):
        return f"{cause}. {_APPARMOR_REMEDY}"
    if _NO_NAMESPACES.search(complaint):
        return f"{cause}. {_NAMESPACES_REMEDY}"
    if "sandbox_apply" in complaint:
        return f"{cause}. It cannot run inside another sandbox, so start lsp-agent outside that one"
    return cause
