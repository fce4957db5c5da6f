"""The token formats that detect-secrets knows. Its own checks call the services, and are not used.

Importing it takes a quarter of a second, so its patterns are kept in the cache. This blocks.
"""

import importlib.util
import json
import re
from contextlib import suppress
from functools import cache
from pathlib import Path

from lsp_agent import __version__
from lsp_agent.core.text import digest

# These also match the hashes in lock files and every commit's id, or have a closer pattern of ours.
_TOO_LOOSE = {"AzureStorageKeyDetector", "BasicAuthDetector", "JwtTokenDetector", "PrivateKeyDetector"}
_A_COMMIT = 'commit = "0123456789abcdef0123456789abcdef01234567"'


@cache
def published_patterns(cache_folder: Path) -> list[re.Pattern[str]]:
    spec = importlib.util.find_spec("detect_secrets")
    assert spec and spec.origin
    installed = Path(spec.origin).stat()
    file = cache_folder / f"token-formats-{digest(__version__, spec.origin, str(installed.st_ctime_ns))}.json"
    with suppress(OSError, ValueError):
        return [re.compile(pattern, flags) for pattern, flags in json.loads(file.read_bytes())]
    patterns = _from_the_library()
    with suppress(OSError):  # half a file does not parse, and is written again
        cache_folder.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps([(each.pattern, each.flags) for each in patterns]), "utf-8")
    return patterns


def _from_the_library() -> list[re.Pattern[str]]:
    from detect_secrets.core.plugins.util import get_mapping_from_secret_type_to_class
    from detect_secrets.plugins.base import RegexBasedDetector

    kinds = get_mapping_from_secret_type_to_class().values()
    detectors = (
        kind() for kind in kinds if issubclass(kind, RegexBasedDetector) and kind.__name__ not in _TOO_LOOSE
    )
    return [pattern for each in detectors for pattern in each.denylist if not pattern.search(_A_COMMIT)]
