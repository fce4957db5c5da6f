"""Secrets in text that is bound for the model, and the masks that stand in for them.

A mask holds no quote, backslash or line end, so lines keep their numbers and JSON stays JSON.
"""

import re
from collections.abc import Iterable, Iterator, Sequence

from lsp_agent.core.text import digest
from lsp_agent.permissions.key_files import Setting, looks_random

MASK = re.compile(r"\[secret:[0-9a-f]{4}\]")
MIN_CHARACTERS = 8
_MIN_PART_CHARACTERS = 5
_MIN_WORD_CHARACTERS = 12
_MIN_TOKEN_CHARACTERS = 16

_NAME = r"(?:passw(?:or)?d|secret|token|api[_-]?key|(?:access|private|secret|signing)[_-]?key)"
_VALUE = r"[^\s\"'`\\<>{}()\[\]$]"
# What the published patterns lack: the model providers' keys, and values that only their name gives away.
_PATTERNS = [
    re.compile(pattern)
    for pattern in (
        r"\b((?:sk-|[sr]k_live_|gh[pousr]_|github_pat_|glpat-|xox[abprs]-|npm_|hf_|pypi-|AIza|gsk_|xai-)"
        r"(?=[\w-]{0,60}\d)(?=[\w-]{0,60}[A-Z])[\w-]{20,})",
        r"\b((?:AKIA|ASIA)[A-Z0-9]{16})\b",
        r"\b(eyJ[\w-]{10,4000}\.eyJ[\w-]{10,}\.[\w-]{10,})",
        rf"://[\w.%-]{{0,100}}:((?:(?![@/]){_VALUE}){{6,200}})@",
        r"\b(?:Bearer|Basic) ((?=[\w.=+/-]{0,60}\d)[\w.=+/-]{20,})",
        r"\bAccountKey=([\w+/]{86}==)",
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


class Masks:
    def __init__(self, known: Iterable[str] = (), published: Sequence[re.Pattern[str]] = ()) -> None:
        """`known` are values that are secret wherever they turn up, such as the keys in the environment."""
        self._known = {value for value in known if _is_like_a_key(value)}
        self._published = published
        self._words: dict[Setting, re.Pattern[str]] = {}

    def learn(self, settings: Iterable[Setting]) -> None:
        """Takes in a key file's secrets. One that is also a word is masked only where it follows its name."""
        for setting in settings:
            if len(parts := re.split(r'["\\]', setting.value)) > 1:  # JSON writes those two otherwise
                is_a_path = re.match(r"\w:\\|\.*\\", setting.value)
                self._known = self._known | {
                    part for part in parts if len(part) >= _MIN_PART_CHARACTERS and not is_a_path
                }
            elif _is_like_a_key(setting.value):
                self._known = self._known | {setting.value}  # another thread may be reading them
            elif setting.name:
                name, value = re.escape(setting.name), re.escape(setting.value)
                after_its_name = re.compile(
                    rf"""({name}\\?["']?[ \t]*[:= ][ \t]*\\?["']?){value}(?![\w.(-])"""
                )
                self._words = self._words | {setting: after_its_name}

    def hide(self, text: str) -> str:
        for secret in sorted(set(self._found(text)), key=len, reverse=True):
            text = text.replace(secret, _mask(secret))
        for setting, pattern in self._words.items():
            text = pattern.sub(rf"\g<1>{_mask(setting.value)}", text)
        return text

    def restore(self, text: str, original: str) -> str:
        """Put back the secrets of `original`. A mask that stands for two of them stays."""
        if not MASK.search(text):
            return text
        words = (setting.value for setting, pattern in self._words.items() if pattern.search(original))
        secrets = {*self._found(original), *words}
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
        for pattern in self._published:
            yield from filter(None, map(_token_in, pattern.finditer(text)))
        yield from filter(looks_random, _BARE.findall(text))
        # A search may show one line of a key, without its header.
        has_header = _PRIVATE_KEY.search(text)
        yield from (line for line in _KEY_LINE.findall(text) if has_header or _is_like_a_key_line(line))


def adds_a_mask(before: str | None, after: str | None) -> bool:
    return not set(MASK.findall(after or "")) <= set(MASK.findall(before or ""))


def _token_in(found: re.Match[str]) -> str | None:
    """A published pattern's group is either the token or only its prefix."""
    groups = [group for group in found.groups() if group and len(group) >= _MIN_TOKEN_CHARACTERS]
    token = groups[-1] if groups else found[0].strip(' \t\r\n"=:')
    return token if re.fullmatch(r"[\w./+=:-]+", token) and re.search(r"\d", token) else None


def _is_like_a_key_line(line: str) -> bool:
    """PEM and OpenSSH wrap at these widths. A hash in hexadecimal has one case."""
    return len(line) in (64, 70) and line not in (line.lower(), line.upper()) and looks_random(line)


def _is_like_a_key(value: str) -> bool:
    """A password such as "postgres" is also a word, and masking every one of those would ruin the code."""
    is_name = value.islower() and "_" in value and value.replace("_", "").isalpha()
    is_word = value.isdigit() or (value.islower() and value.isalpha())
    is_plain = value.isprintable() and not re.search(r'^[/~]|["\\]', value)
    return is_plain and not is_name and len(value) >= (_MIN_WORD_CHARACTERS if is_word else MIN_CHARACTERS)


def _mask(secret: str) -> str:
    return f"[secret:{digest(secret)[:4]}]"
