"""Where a notebook's code stands in its JSON."""

import json
import re
from itertools import islice

_SOURCE = re.compile(r'"source"\s*:\s*')
_NEXT_STRING = re.compile(r'[\s\[,]*("(?:\\.|[^"\\])*")')


def line_in_file(notebook: str, cell: int, line: int) -> int:
    """The line of the file that holds a line of a cell. All three count from one."""
    start = next(islice(_SOURCE.finditer(notebook), cell - 1, None), None)
    if start is None:
        return 1
    offset = start.end()
    lines_passed = 0
    while string := _NEXT_STRING.match(notebook, offset):
        offset = string.end()
        lines_passed += json.loads(string[1]).count("\n")
        if lines_passed >= line or notebook[start.end()] != "[":
            break
    return notebook.count("\n", 0, offset) + 1
