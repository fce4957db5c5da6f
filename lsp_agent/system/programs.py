"""Finds a program, and words its command line so that each argument arrives as it is. These calls block."""

import errno
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from lsp_agent.system import host

_STARTABLE = (".com", ".exe", ".bat", ".cmd")
_BATCH = (".bat", ".cmd")
_MAX_CMD_LINE = 8191
_BARE_WORD = re.compile(r"[\w./:@+-]+", re.ASCII)
# The variables that cmd.exe has of itself.
_BUILT_IN = re.compile(
    r"CD|DATE|TIME|RANDOM|ERRORLEVEL|PROMPT|PATHEXT|COMSPEC|CMD\w+|HIGHESTNUMA\w+|__\w+|=.*"
)


def find(name: str, folders: Iterable[str | Path]) -> Path | None:
    """Unlike `shutil.which` on Windows, it takes neither the current folder nor npm's scripts for sh."""
    names = [name]
    if host.IS_WINDOWS and not name.lower().endswith(_STARTABLE):
        names = [name + ending for ending in _STARTABLE]
    files = (Path(folder, each) for folder in folders for each in names)
    # Unlike Path.is_file, this takes a folder that we may not look into.
    return next((file for file in files if os.path.isfile(file) and os.access(file, os.X_OK)), None)  # noqa: PTH113


def locate(name: str, folder: Path, variables: Mapping[str, str]) -> Path:
    """The program that a child with these variables would run. Windows itself would search our PATH."""
    is_a_path = Path(name).name != name
    folders = [folder] if is_a_path else [folder / each for each in os.get_exec_path(variables) if each]
    if found := find(name, folders):
        return found
    code = errno.EACCES if is_a_path and (folder / name).exists() else errno.ENOENT
    raise OSError(code, os.strerror(code), name)


def is_batch_file(program: Path) -> bool:
    """Such as npm's launchers. cmd.exe runs them, and reads their arguments as commands of its own."""
    return host.IS_WINDOWS and program.suffix.lower() in _BATCH


def room_for_arguments(program: Path | None) -> int:
    """In characters. Windows takes a line of 32,767 and cmd.exe 8,191, to which a launcher adds its own."""
    return 6_000 if program and is_batch_file(program) else 24_000


def batch_line(program: Path, arguments: Sequence[str], variables: Iterable[str]) -> str:
    """The line for a cmd.exe that has these variables. Raises `OSError` if there can be none."""
    if any(re.search(r"[\r\n]", word) for word in arguments):
        raise OSError(errno.EINVAL, f"{program.name} cannot be given an argument with a line break")
    words = [_quoted(str(program)), *(w if _BARE_WORD.fullmatch(w) else _quoted(w) for w in arguments)]
    line = " ".join(words)
    # It expands %NAME% even between quotes, and has no escape for that. An unknown name it leaves alone.
    defined = {name.upper() for name in variables}
    for name in (between.partition(":")[0].upper() for between in line.split("%")[1:-1]):
        if name in defined or _BUILT_IN.fullmatch(name):
            raise OSError(errno.EINVAL, f"{program.name} cannot be given an argument with %{name}% in it")
    if len(line) > _MAX_CMD_LINE - 100:  # cmd.exe's own path counts too
        raise OSError(errno.E2BIG, f"the command line of {program.name} is too long for cmd.exe")
    return line


def _quoted(word: str) -> str:
    """A doubled quote keeps cmd.exe inside the quotes, and reaches the program as one."""
    word = re.sub(r'(\\+)("|\Z)', r"\1\1\2", word).replace('"', '""')
    return f'"{word}"'


def merged_variables(*layers: Mapping[str, str]) -> dict[str, str]:
    """Windows ignores the case of a name, and would pick either of `Path` and `PATH`."""
    return {name.upper() if host.IS_WINDOWS else name: layer[name] for layer in layers for name in layer}
