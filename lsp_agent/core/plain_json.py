"""JSON as editors allow it, with comments and trailing commas."""

import json
from typing import Any


def loads(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        import json5  # it is slow, so it comes second

        return json5.loads(text)
