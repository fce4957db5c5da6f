"""The shell that runs commands and hooks, and how it is given a script. Finding it blocks."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from lsp_agent.system import host, programs

# Git Bash and PowerShell split their command lines by rules of their own, so the script goes in a variable.
_SCRIPT = "LSP_AGENT_SCRIPT"
_UTF8 = "try { $OutputEncoding = [Console]::OutputEncoding = [Text.UTF8Encoding]::new($false) } catch {}"
# PowerShell turns every other exit code into 1, and a hook blocks only with 2.
_STOP_IF_FAILED = "if (-not $?) { if ($LASTEXITCODE) { exit $LASTEXITCODE }; exit 1 }"
_POWERSHELL_TOKEN = re.compile(r"""'[^']*'|"(?:`.|[^"`])*"|`.|&&|\|\||[;\n{(#]""", re.DOTALL)

Kind = Literal["bash", "sh", "Git Bash", "PowerShell 7", "Windows PowerShell 5.1", "cmd.exe"]


@dataclass(frozen=True)
class Shell:
    kind: Kind
    program: Path

    @property
    def is_posix(self) -> bool:
        return self.kind in ("bash", "sh", "Git Bash")

    def invocation(self, script: str) -> tuple[list[str], dict[str, str]]:
        """The command line that runs a script, and the variables that it needs."""
        program = str(self.program)
        match self.kind:
            case "bash" | "sh":
                return [program, "-c", script], {}
            case "Git Bash":
                return [program, "-c", f'eval "${_SCRIPT}"'], {_SCRIPT: script}
            case "cmd.exe":
                return [program, "/c", " & ".join(_lines(script))], {}
            case "PowerShell 7" | "Windows PowerShell 5.1":
                steps = [script] if self.kind == "PowerShell 7" else _chained(script)
                lines = [_UTF8, *(f"{step}\n{_STOP_IF_FAILED}" for step in steps), "exit 0"]
                # The default policy refuses every script, and npm's launcher is one.
                flags = ["-NoProfile", "-NonInteractive", "-ExecutionPolicy", "Bypass", "-Command"]
                return [program, *flags, f"Invoke-Expression $env:{_SCRIPT}"], {_SCRIPT: "\n".join(lines)}


def find_shell(on_path: Iterable[Path]) -> Shell:
    """Windows prefers Git Bash: hooks, rules and models all assume Bash."""
    if not host.IS_WINDOWS:
        bash = programs.find("bash", os.defpath.split(os.pathsep))
        return Shell("bash", bash) if bash else Shell("sh", Path("/bin/sh"))
    folders = [*on_path]
    if bash := next(_git_bashes(folders), None):
        return Shell("Git Bash", bash)
    if found := programs.find("pwsh", folders):
        return Shell("PowerShell 7", found)
    if found := programs.find("powershell", folders):
        return Shell("Windows PowerShell 5.1", found)
    return Shell("cmd.exe", Path(os.environ.get("SYSTEMROOT", "C:/Windows"), "System32/cmd.exe"))


def _git_bashes(folders: Sequence[Path]) -> Iterator[Path]:
    """Never just the first bash.exe on PATH: that is WSL's, which runs in another system."""
    git = programs.find("git", folders)
    installations = [*git.parents[1:3]] if git else []  # from cmd/git.exe or mingw64/bin/git.exe
    for variable, below in (("PROGRAMFILES", "Git"), ("LOCALAPPDATA", "Programs/Git")):
        if variable in os.environ:
            installations.append(Path(os.environ[variable], below))
    for folder in installations:
        if (folder / "usr/bin/msys-2.0.dll").is_file() and (bash := programs.find("bash", [folder / "bin"])):
            yield bash
    for folder in folders:
        if (bash := programs.find("bash", [folder])) and (folder / "msys-2.0.dll").is_file():
            yield bash


def _chained(script: str) -> list[str]:
    """The steps of `a && b`, which PowerShell 5.1 cannot parse. Any other script is one step."""
    script = script.strip()
    marks = [found for found in _POWERSHELL_TOKEN.finditer(script) if found[0][0] not in "'\"`"]
    if any(found[0] != "&&" for found in marks):
        return [script]
    starts = [0, *(found.end() for found in marks)]
    ends = [*(found.start() for found in marks), len(script)]
    return [script[start:end].strip() for start, end in zip(starts, ends, strict=True)]


def _lines(script: str) -> list[str]:
    """cmd.exe would drop all after the first line, in silence."""
    return [line for line in script.splitlines() if line.strip()]
