"""What a model takes, told from its name. A name that is not known gets only what every server takes."""

import re

from lsp_agent.core.messages import Effort

Version = tuple[int, int]
UNKNOWN: Version = (0, 0)

# Clouds and gateways put their own prefixes and dates around a name.
_CLAUDE = re.compile(r"(?:^|[/.])claude-[a-z]+-(\d{1,2})(?:[-.](\d{1,2}))?(?!\d)")
_GPT = re.compile(r"(?:^|[/.])gpt-(\d)(?:\.(\d+))?(?!\d)")
_O_SERIES = re.compile(r"(?:^|/)o\d(?:-|$)")


def claude_version(name: str) -> Version:
    return _version(_CLAUDE.search(name))


def gpt_version(name: str) -> Version:
    return _version(_GPT.search(name))


def _version(match: re.Match[str] | None) -> Version:
    return (int(match[1]), int(match[2] or 0)) if match else UNKNOWN


def thinks_adaptively(name: str) -> bool:
    return claude_version(name) >= (4, 6)


def is_openai_reasoner(name: str) -> bool:
    return (gpt_version(name) >= (5, 0) and "-chat" not in name) or bool(_O_SERIES.search(name))


def claude_effort(name: str, effort: Effort | None) -> Effort | None:
    """The nearest level that the model takes, or None if it takes none."""
    version = claude_version(name)
    if effort is None or not (version >= (4, 6) or (version == (4, 5) and "opus" in name)):
        return None
    if effort in ("none", "minimal"):
        return "low"
    if (effort == "xhigh" and version < (4, 7)) or (effort == "max" and version < (4, 6)):
        return "high"
    return effort


def openai_effort(name: str, effort: Effort | None) -> Effort | None:
    """The nearest level that the model takes, or None if it takes none."""
    version = gpt_version(name)
    if effort is None or (version != UNKNOWN and not is_openai_reasoner(name)):
        return None
    if effort == "minimal" or (effort == "none" and is_openai_reasoner(name) and version < (5, 1)):
        return "low"
    if effort in ("xhigh", "max") and version < (5, 6):
        return "xhigh" if version >= (5, 2) else "high"
    return effort
