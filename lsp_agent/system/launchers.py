"""Windows's launchers for Python scripts, such as pytest.exe. Each holds the path of its interpreter."""

import re
from collections.abc import Iterable
from pathlib import PurePath

MAX_LAUNCHER_BYTES = 2**20

# pip's launcher is a stub, a `#!` line and a zip file with the script.
_PIP_INTERPRETER = re.compile(
    rb'#!"?[^"\0\r\n]*[\\/](pythonw?\.exe)"?(?=[^\0\r\n]*[\r\n]+PK\x03\x04)', re.IGNORECASE
)
# uv's has the path in a resource or, in older versions, before a mark at its end.
_UV_RESOURCE = "UV_PYTHON_PATH".encode("utf-16-le")
_UV_ENDINGS = (b"UVSC", b"UVUV")


def repointed(launcher: bytes, old_folders: Iterable[PurePath], new_folder: PurePath) -> bytes | None:
    """Make a program that was copied to `new_folder` start the Python there.

    `old_folders` are the spellings of the folder that it came from. A program that is no launcher comes back
    as it is. Returns None for one of an unknown kind that names the old Python.
    """
    spellings = (rb"[\\/]".join(map(re.escape, re.split(rb"[\\/]", bytes(each)))) for each in old_folders)
    old_folder = rb"(?:%b)[\\/](?=pythonw?\.exe)" % b"|".join(spellings)

    if _UV_RESOURCE in launcher or launcher.endswith(_UV_ENDINGS):
        # uv takes a path from the launcher's own folder. Padding keeps each offset in the file as it is.
        # The script in its zip file has a `#!` line, which is unused and under a checksum.
        outside_the_script = re.compile(rb'(?<!#!)(?<!#!")' + old_folder, re.IGNORECASE)
        return outside_the_script.sub(lambda found: b".".ljust(len(found[0]), b"\\"), launcher)

    if found := _PIP_INTERPRETER.search(launcher):
        line = b'#!"%b"' % bytes(new_folder / found[1].decode())
        return launcher[: found.start()] + line + launcher[found.end() :]

    return None if re.search(old_folder, launcher, re.IGNORECASE) else launcher
