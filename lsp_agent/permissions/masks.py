"""Secrets in text that is bound for the model, and the masks that stand in for them.

A mask holds no quote, backslash or line end, so lines keep their numbers and JSON stays JSON.
"""

import re
from collections.abc import Iterable, Iterator

from lsp_agent.core.text import digest

MASK = re.compile(r"\[secret:[0-9a-f]{4}\]")
MIN_CHARACTERS = 8

_NAME = r"(?:passw(?:or)?d|secret|token|api[_-]?key|(?:access|private|secret|signing)[_-]?key)"
_VALUE = r"[^\s\"'`\\<>{}()\[\]$]"
_PATTERNS = [
    re.compile(pattern)
    for pattern in (
        r"\b((?:sk-|[sr]k_live_|gh[pousr]_|github_pat_|glpat-|xox[abprs]-|npm_|hf_|pypi-|AIza)"
        r"(?=[\w-]{0,60}\d)(?=[\w-]{0,60}[A-Z])[\w-]{20,})",
        r"\b((?:AKIA|ASIA)[A-Z0-9]{16})\b",
        r"\b(eyJ[\w-]{10,4000}\.eyJ[\w-]{10,}\.[\w-]{10,})",
        rf"://[\w.%-]{{0,100}}:((?:(?![@/]){_VALUE}){{6,200}})@",
        r"\b(?:Bearer|Basic) ((?=[\w.=+/-]{0,60}\d)[\w.=+/-]{20,})",
        # A quoted value in code, and a bare one in a shell. Words alone are no secret.
        rf"(?i){_NAME}\\?[\"']?(?:: ?\w+)? ?[:=]=? ?\\?[\"']"
        rf"((?={_VALUE}*\d)(?={_VALUE}*[a-z]){_VALUE}{{10,}})\\?[\"']",
        rf"(?:{_NAME.upper()}|_authToken)=((?={_VALUE}*\d){_VALUE}{{10,}})",
    )
]
# As in YAML or an .ini file. Code has the same shape, with a name for the value.
_BARE = re.compile(rf'(?im){_NAME} *[:=] *([\w.#@!%&*+/=-]{{10,200}})(?= +[#;]| *(?:\r?$|\\[rn]|"))')
_PRIVATE_KEY = re.compile(r"PRIVATE KEY( BLOCK)?-----")
_KEY_LINE = re.compile(r"(?:\\n|(?<![\\A-Za-z0-9+/]))([A-Za-z0-9+/]{60,}={0,2})")
_ASSIGNMENT = re.compile(r"^(?:export )?[ \t]*(\w+)[ \t]*=[ \t]*[\"']?([^\s\"'\\]+)", re.MULTILINE)


class Masks:
    """`known` are values that are secret wherever they turn up, such as the keys in the environment."""

    def __init__(self, known: Iterable[str] = ()) -> None:
        self._known = {value for value in known if _is_like_a_key(value)}

    def hide(self, text: str) -> str:
        for secret in sorted(set(self._found(text)), key=len, reverse=True):
            text = text.replace(secret, _mask(secret))
        return text

    def restore(self, text: str, original: str) -> str:
        """Put back the secrets of `original`. A mask that stands for two of them stays."""
        secrets = set(self._found(original)) if MASK.search(text) else set()
        masks = [*map(_mask, secrets)]
        for secret in secrets:
            mask = _mask(secret)
            if masks.count(mask) == 1 and mask not in original:
                text = text.replace(mask, secret)
        return text

    def _found(self, text: str) -> Iterator[str]:
        yield from (value for value in self._known if value in text)
        for pattern in _PATTERNS:
            yield from pattern.findall(text)
        yield from filter(_looks_random, _BARE.findall(text))
        if _PRIVATE_KEY.search(text):
            yield from _KEY_LINE.findall(text)


def adds_a_mask(before: str | None, after: str | None) -> bool:
    return not set(MASK.findall(after or "")) <= set(MASK.findall(before or ""))


def secrets_of_env_file(text: str) -> list[str]:
    return [
        value for name, value in _ASSIGNMENT.findall(text) if re.search("KEY|SECRET|TOKEN|PASS", name.upper())
    ]


def _is_like_a_key(value: str) -> bool:
    """A password such as "postgres" is also a word, and masking every one of those would ruin the code."""
    is_word = value.isdigit() or (value.islower() and value.replace("_", "").isalpha())
    is_plain = value.isprintable() and not re.search(r'^[/~]|["\\]', value)
    return len(value) >= MIN_CHARACTERS and is_plain and not is_word


def _looks_random(value: str) -> bool:
    """Names such as `Secp256k1PrivateKey` have a number or two, beside whole words."""
    numbers = len(re.findall(r"(?i)[a-z]\d", value))
    return numbers >= (3 if re.search("[a-z]{4}", value) else 2)


def _mask(secret: str) -> str:
    return f"[secret:{digest(secret)[:4]}]"
