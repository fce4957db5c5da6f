"""Which shell Windows gets, and its scripts. PowerShell 7 for Linux plays both PowerShells."""

import errno
import os
import subprocess
from pathlib import Path

import pytest

from lsp_agent import process
from lsp_agent.system import programs
from lsp_agent.system.shells import Shell
from tests.scenarios.conftest import agent, api  # noqa: F401
from tests.support.environment import program
from tests.support.model_server import say

GIT = ("Git/cmd/git.exe", "Git/bin/bash.exe", "Git/usr/bin/msys-2.0.dll")
WSL, OLD, NEW = "System32/bash.exe", "System32/powershell.exe", "PowerShell/pwsh.exe"


def install(folder, names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch(0o755)


def run(kind, name, script):
    line, variables = Shell(kind, Path(program(name))).invocation(script)
    quiet = {"POWERSHELL_TELEMETRY_OPTOUT": "1", "DOTNET_ROOT": str(Path(line[0]).parents[1] / "lib/dotnet")}
    done = subprocess.run(
        line, env=os.environ | quiet | variables, capture_output=True, text=True, check=False
    )
    return done.returncode, done.stdout


@pytest.mark.parametrize(
    ("installed", "kind", "chosen"),
    [
        ((WSL, OLD, NEW, *GIT), "Git Bash", GIT[1]),
        ((WSL, OLD, NEW), "PowerShell 7", NEW),
        ((WSL, OLD, *(f"project/{name}" for name in GIT)), "Windows PowerShell 5.1", OLD),
    ],
)
def test_git_bash_comes_first_but_never_wsls_or_the_projects(
    windows, root, monkeypatch, installed, kind, chosen
):
    install(root.parent, installed)
    folders = ("System32", "PowerShell", "project/Git/cmd", "Git/cmd")
    monkeypatch.setenv("PATH", os.pathsep.join(str(root.parent / folder) for folder in folders))

    assert process.shell_for(root) == Shell(kind, root.parent / chosen)


def test_git_bash_gets_the_script_as_it_is():
    assert run("Git Bash", "bash", r"""printf %s 'a\\b "c"' && exit 2""") == (2, r'a\\b "c"')


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "script", "expected"),
    [
        ("PowerShell 7", "sh -c 'exit 2' # a guard", (2, "")),
        ("PowerShell 7", "no-such-program", (1, "")),
        ("PowerShell 7", "if (", (1, "")),
        ("Windows PowerShell 5.1", """echo "é && b" && sh -c 'exit 3' && echo c""", (3, "é && b\n")),
    ],
)
def test_powershell_keeps_the_exit_code_and_runs_a_chain(kind, script, expected):
    assert run(kind, "pwsh", script) == expected


def test_the_old_powershell_is_given_no_chain():
    _, variables = Shell("Windows PowerShell 5.1", Path("powershell")).invocation("cd api && npm test")

    assert "&&" not in "".join(variables.values())


def test_windows_takes_npms_batch_file_and_gives_it_a_short_line(windows, tmp_path):
    install(tmp_path, ("eslint", "eslint.cmd", "eslint.ps1"))
    found = programs.find("eslint", [tmp_path])
    fitting = ["./a b.ts"] * (programs.room_for_arguments(found) // len('"./a b.ts" '))

    assert programs.batch_line(found, ["--fix", "a&b.ts"], ()) == f'"{tmp_path}/eslint.cmd" --fix "a&b.ts"'
    assert programs.batch_line(found, fitting, ())
    unsafe = (["a\nb"], ["%path%"], ["5%", "%CmdCmdLine:~-1%&a"])
    for arguments, code in ((fitting * 2, errno.E2BIG), *((each, errno.EINVAL) for each in unsafe)):
        with pytest.raises(OSError) as refusal:
            programs.batch_line(found, arguments, ["PATH"])
        assert refusal.value.errno == code


async def test_the_model_is_told_its_shell_after_the_system_prompt(agent, model, monkeypatch):  # noqa: F811
    model.script(say("One."), say("Two."))
    await agent.run("Look")
    monkeypatch.setattr(process, "shell_for", lambda _: Shell("Windows PowerShell 5.1", Path("powershell")))
    await agent.run("Look")

    here, there = model.requests
    assert "shell: bash)" in here.text
    assert "shell: Windows PowerShell 5.1)" in there.text
    assert (here.system, here.body["tools"]) == (there.system, there.body["tools"])
