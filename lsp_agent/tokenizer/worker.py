"""Loads tiktoken's table, says so with an empty list, and then answers each line of texts with their counts.

Lines are JSON. Building the table holds the interpreter's lock, and takes memory that is never given back.
"""

import json
import sys
from collections.abc import Callable

MAY_DOWNLOAD = "--download"
_PIECE = 4096  # characters; tiktoken is slow on one very long word
_DOWNLOAD_SECONDS = 60


def _download(url: str) -> bytes:
    """With the user's proxy and certificates, and a time limit, which tiktoken's own request lacks."""
    if MAY_DOWNLOAD not in sys.argv:
        sys.exit("The table is not in the cache.")
    import httpx2

    from lsp_agent.config.network import route_to

    with httpx2.Client(**route_to(url), timeout=_DOWNLOAD_SECONDS) as client:
        return client.get(url).raise_for_status().content


def _count(text: str, encode: Callable[[str], list[int]]) -> int:
    return sum(len(encode(text[start : start + _PIECE])) for start in range(0, len(text), _PIECE))


def main() -> None:
    import tiktoken
    import tiktoken.load

    vars(tiktoken.load)["read_file"] = _download
    encode = tiktoken.get_encoding("o200k_base").encode_ordinary
    sys.stdout.write("[]\n")
    sys.stdout.flush()
    for line in sys.stdin:
        sys.stdout.write(json.dumps([_count(text, encode) for text in json.loads(line)]) + "\n")
        sys.stdout.flush()


if __name__ == "__main__":
    main()
