"""The sandbox with Ubuntu's bwrap, and with the profile for macOS. Stand-ins play both programs."""

import os
import re
import socket
import sys
from pathlib import Path

import pytest

from lsp_agent.checkers.languages.go import Gopls
from lsp_agent.config.home import Home
from lsp_agent.config.settings import SandboxSettings
from lsp_agent.sandbox import Access, Sandbox, seatbelt
from lsp_agent.sandbox.policy import Policy
from tests.platforms import landlock
from tests.support.cli import lsp_agent
from tests.support.environment import TOOLS, program
from tests.support.files import snapshot_of, write

pytestmark = pytest.mark.slow


@pytest.fixture
def install(tmp_path, monkeypatch):
    folder = tmp_path / "stand-ins"
    monkeypatch.setenv("PATH", os.pathsep.join([str(folder), os.defpath]))

    def install(name, script):
        write(folder, {name: f"#!/bin/sh\n{script}\n"})
        (folder / name).chmod(0o755)
        return folder / name

    return install


def runner(root):
    sandbox = Sandbox(root, Home.locate(), SandboxSettings(readable=(str(TOOLS.resolve()),)))

    async def run(command, **access):
        return await sandbox.run(
            snapshot_of(root), command, workdir="test", timeout=60, access=Access(**access)
        )

    run.describe = sandbox.describe
    return run


@pytest.fixture
async def on_a_mac(root, install):
    if not landlock.is_available():
        pytest.skip("this kernel has no Landlock")
    install("bwrap", "exit 1")
    install("sandbox-exec", f'exec {sys.executable} -IS {landlock.__file__} "$@"')
    run = runner(root)
    assert await run.describe() == "sandbox-exec, in a copy"
    return run


@pytest.mark.parametrize(
    ("complaint", "remedy"),
    [
        ("loopback: Failed RTM_NEWADDR: Operation not permitted", "apparmor_parser -r"),
        ("setting up uid map: Permission denied", "apparmor_parser -r"),
        ("No permissions to create new namespace", "user.max_user_namespaces"),
    ],
)
async def test_a_bwrap_that_fails_is_quoted_with_its_remedy(root, install, complaint, remedy):
    install("bwrap", f"echo 'bwrap: {complaint}' >&2; exit 1")

    said = await Sandbox(root, Home.locate(), SandboxSettings()).why_unconfined()

    assert complaint in said
    assert remedy in said


def test_doctor_on_ubuntu_gives_the_real_cause_and_not_the_lack_of_overlays(root, install):
    install(
        "bwrap",
        'case "$*" in *--overlay*) echo "bwrap: Unknown option --overlay-src" ;;'
        '*) echo "bwrap: loopback: Failed RTM_NEWADDR: Operation not permitted" ;; esac >&2; exit 1',
    )

    printed = " ".join(lsp_agent(root, "doctor").out.split())

    assert re.search("Failed RTM_NEWADDR.*AppArmor.*bwrap-userns-restrict", printed)
    assert not re.search("install bubblewrap|Unknown option", printed)


async def test_a_bwrap_without_overlays_confines_a_copy(root, install):
    install("bwrap", f'case "$*" in *--overlay*) exit 1 ;; esac; exec {program("bwrap")} "$@"')

    assert await runner(root).describe() == "bubblewrap, in a copy"


@pytest.mark.parametrize("folder", [".cargo", "elsewhere/cargo"])
async def test_cargo_has_its_settings_and_packages_but_no_token(
    root, scrubbed_environment, monkeypatch, folder
):
    program("bwrap")
    cargo = scrubbed_environment / folder
    write(cargo, {"config.toml": "[net]\n", "registry/crate": "crate\n", "credentials.toml": "token = 'x'\n"})
    if folder != ".cargo":
        monkeypatch.setenv("CARGO_HOME", str(cargo))
    run, show = (
        runner(root),
        'cd "${CARGO_HOME:-$HOME/.cargo}" && cat config.toml registry/crate credentials.toml',
    )

    assert (await run(show)).output == "[net]\ncrate\n"
    write(cargo, {"config.toml": "[registry]\ntoken = 'x'\n"})
    assert (await run(show)).output == "crate\n"


async def test_go_takes_a_newer_toolchain_that_is_there_and_downloads_none(root, install, monkeypatch):
    write(root, {"go.mod": "module shop\n\ngo 1.99.0\n"})
    variables = {"PATH": os.environ["PATH"], **Gopls.variables}
    go, run = str(Path(program("go")).resolve()), runner(root)

    assert "toolchain not available" in (await run([go, "version"], variables=variables)).errors
    install("go1.99.0", "echo the newer one")
    assert (await run([go, "version"], variables=variables)).output == "the newer one\n"


async def test_on_a_mac_nothing_outside_is_read_or_written(on_a_mac, root, scrubbed_environment):
    home = scrubbed_environment
    write(home, {".ssh/id": "private\n", ".cargo/bin/tool": "tool\n"})
    write(root, {".env": "K=1\n"})

    ran = await on_a_mac(f"cat {home}/.ssh/id {root}/.env ~/.cargo/bin/tool; touch {home}/x {root}/x made")

    assert (ran.output, ran.written) == ("tool\n", {"made": ""})
    assert not (home / "x").exists()
    assert not (root / "x").exists()


@pytest.mark.parametrize("name", ["git", "go", "cargo"])
async def test_on_a_mac_no_program_is_led_to_settings_that_it_cannot_open(
    on_a_mac, root, scrubbed_environment, monkeypatch, name
):
    home = scrubbed_environment
    write(home, {".gitconfig": "[a]\nb = c\n", ".config/git/config": "", ".cargo/config.toml": "[net]\n"})
    write(root, {"go.mod": "module a\n", "a.go": "package a\n", "src/lib.rs": ""})
    write(root, {"Cargo.toml": '[package]\nname = "a"\nversion = "0.1.0"\n'})
    monkeypatch.setenv("XDG_CONFIG_HOME", str(home / ".config"))
    arguments = {"git": ["config", "--list"], "go": ["list", "."], "cargo": ["read-manifest", "--quiet"]}

    ran = await on_a_mac([str(Path(program(name)).resolve()), *arguments[name]])

    assert (ran.exit_code, ran.errors) == (0, "")


async def test_on_a_mac_temporary_files_and_caches_are_its_own(on_a_mac):
    ran = await on_a_mac('mktemp; mktemp -d -t name; mktemp "$TMPDIR/given.XXX"; echo $GOCACHE')

    places = [*map(Path, ran.output.split())]
    assert [place.name.partition(".")[0] for place in places] == ["tmp", "name", "given", "go-build"]
    assert all(place.is_relative_to(Home.locate().cache) for place in places)


def profile(*, network):
    policy = Policy((Path("/Users/me"),), (), (Path('/Users/me/a ") b/copy'),), network, {})
    return seatbelt.arguments(policy, policy.writable[0])[-1]


def test_the_profile_denies_by_default_and_has_certificates_only_with_the_network():
    closed, opened = profile(network=False), profile(network=True)

    for each in (closed, opened):
        assert each.splitlines()[:2] == ["(version 1)", "(deny default)"]
        assert not re.search(
            r"allow default|\(allow (mach-lookup|network\*|file-write\*|sysctl-read)\)|Users", each
        )
    assert ("SecurityServer" in closed, "SecurityServer" in opened) == (False, True)
    assert "(remote ip" not in closed


def test_the_profile_opens_loopback_but_for_the_ports_that_are_taken(install, monkeypatch):
    listing = (
        "awk '$4 == \"0A\" { print $2 }' /proc/net/tcp | cut -d: -f2 | while read -r port; do "
        "printf 'tcp4  0  0  127.0.0.1.%d  *.*  LISTEN\\n' 0x$port; done"
    )
    monkeypatch.setattr(seatbelt, "_NETSTAT", str(install("netstat", listing)))
    with socket.create_server(("127.0.0.1", 0)) as database:
        rules = profile(network=False)
        denial = f'(deny network-outbound (remote tcp "localhost:{database.getsockname()[1]}"))'
    assert rules.index('(allow network-outbound (remote tcp "localhost:*"))') < rules.index(denial)

    install("netstat", "true")
    assert "localhost" not in profile(network=False)
