"""Facts about the system that we run on. Read them as `host.NAME`, so that a test can put another's in."""

import sys

PLATFORM: str = sys.platform
IS_WINDOWS = PLATFORM == "win32"
IS_MACOS = PLATFORM == "darwin"
NAME = {"win32": "Windows", "darwin": "macOS"}.get(PLATFORM, PLATFORM.capitalize())

USUALLY_IGNORES_CASE = IS_WINDOWS or IS_MACOS
HAS_EXECUTE_BITS = not IS_WINDOWS
# Windows takes 260 characters for a path, and macOS 104 for that of a socket.
HAS_SHORT_PATHS = IS_WINDOWS or IS_MACOS

PYTHON = "python" if IS_WINDOWS else "python3"  # outside an environment there may be no other
PROGRAMS_FOLDER = "Scripts" if IS_WINDOWS else "bin"  # of a virtual environment
