"""The files that hold credentials, and the secrets in their text."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from identify.extensions import EXTENSIONS, NAMES

# The kinds of file that pre-commit's `identify` knows to hold credentials. A certificate is public.
_KINDS = {"dotenv", "pem", "p12", "pypirc"}
_IDENTIFIED = (
    *(f"*.{ending}" for ending, tags in EXTENSIONS.items() if tags & _KINDS and ending != "crt"),
    *(name.lower() for name, tags in NAMES.items() if tags & _KINDS),
)
# These are never read. The patterns are those of .gitignore, in lower case.
KEY_FILES = (
    *_IDENTIFIED,
    *(".env.*", ".envrc", ".dev.vars", ".dev.vars.*", "*.tfvars", "*.tfvars.json"),
    *("*.tfstate", "*.tfstate.backup", "*.p8", "*.pfx", "*.pkcs12", "*.jks", "*.keystore", "*.keytab"),
    *("*.ppk", "*.kdb", "*.kdbx", "*.keychain", "*.keychain-db", "*.ovpn", "*.publishsettings"),
    *("id_rsa", "id_dsa", "id_ecdsa", "id_ed25519", ".ssh", ".gnupg", ".aws", ".netrc", "_netrc"),
    *(".pgpass", ".my.cnf", ".git-credentials", ".htpasswd", ".s3cfg", ".boto"),
    *(".ftpconfig", "sftp-config.json", "**/.vscode/sftp.json"),
    *(".vault-token", ".vault_pass", ".terraformrc", "credentials.tfrc.json", ".dockercfg", "kubeconfig"),
    *("**/.docker/config.json", "**/.kube/config", "**/.cargo/credentials*", "**/.gem/credentials"),
    *("credentials.json", "client_secret*.json", "service[-_]account*.json", "serviceaccount*key.json"),
    *("*firebase-adminsdk*.json", "**/.streamlit/secrets.toml", ".secrets.toml"),
    *("!.env.example", "!.env.sample", "!.env.template", "!example.env"),
    *("!.dev.vars.example", "!example.tfvars"),
)
# Tools need these for their other settings, so they can be read, with their secrets masked.
MIXED_FILES = (
    *(".npmrc", ".yarnrc", ".yarnrc.yml", "bunfig.toml", "pip.conf", "pip.ini", "auth.json", "nuget.config"),
    *("gradle.properties", "local.properties", "key.properties", "local.settings.json"),
    *("secrets.y*ml", "secrets.json", "secrets.toml"),
)

_SECRET_NAME = re.compile(r"(?i)key|secret|token|pass|pwd|auth(?!or)|credential|salt|private|dsn")
_NOT_A_SECRET = re.compile(
    r"(?i)(true|false|yes|no|on|off|null|none|\d{1,3})$|(?-i:\$[A-Z_\d]+$)|\$[{(]|[{\[<|>]"
)
# As in AUTH_URL and TOKEN_ALGORITHM.
_PLAIN_NAME = re.compile(
    r"(?i)(url|uri|host|domain|issuer|audience|endpoint|path|file|dir|algorithm|provider)$"
)
# NAME=value, name = "value", "name": "value" and name: value.
_ASSIGNMENT = re.compile(
    r"""(?m)([\w.-]{1,100})["']?[ \t]*[:=][ \t]*"""
    r"""(?:"((?:\\.|[^"\\\n])*)"|'([^'\n]*)'|(?!//)([^\s"',]+)(?=\s|$))"""
)
# A value with no quotes may hold spaces and commas. In YAML, one may stand on the lines below its name.
_REST_OF_LINE = re.compile(
    r"""(?m)^[ \t-]*(?:export )?([\w.-]{1,100})[ \t]*[:=][ \t]*([^\s"'].*?)(?:[ \t]+#.*|[ \t\r]*)$"""
)
_BLOCK = re.compile(r"(?m)^( *)([\w.-]{1,100}): *[|>][+-]?\r?\n((?:\1 +.*\n?)+)")
_NETRC = re.compile(r"\b(password)[ \t]+(\S+)")
_PGPASS = re.compile(r"(?m)^[^:\s#]+:(?:\d+|\*):[^:\s]+:[^:\s]+:(\S+)")
_WHOLE_LINE = re.compile(r"(?m)^([\w+/.-]{20,}={0,2})\r?$")  # as in a private key, or a file of one token


@dataclass(frozen=True)
class Setting:
    name: str  # empty for a value that stands alone
    value: str


def secrets_in(text: str) -> Iterator[Setting]:
    """Of a key file. Most have plain settings too, such as a port, and masking those would ruin the code."""
    assigned = [(name, "".join(values)) for name, *values in _ASSIGNMENT.findall(text)]
    assigned += _REST_OF_LINE.findall(text)
    assigned += (
        (name, line.strip()) for _, name, lines in _BLOCK.findall(text) for line in lines.splitlines()
    )
    for name, value in dict.fromkeys(assigned):
        if _is_secret(name, value):
            # JSON keeps a private key on one line, and a mask must not swallow the escapes.
            yield from (Setting(name, part) for part in value.split("\\n") if part[:5] not in ("", "-----"))
    yield from (Setting(name, value) for name, value in _NETRC.findall(text) if value not in "=:")
    yield from (Setting("", value) for value in (*_PGPASS.findall(text), *_WHOLE_LINE.findall(text)))


def _is_secret(name: str, value: str) -> bool:
    if not value or _NOT_A_SECRET.match(value):
        return False
    if _PLAIN_NAME.search(name) and "@" not in value and not looks_random(value):
        return False
    is_a_token = len(value) >= 16 and looks_random(value) and re.fullmatch(r"[\w+/=-]+", value)
    return bool(_SECRET_NAME.search(name) or is_a_token)


def looks_random(value: str) -> bool:
    """Names such as `Secp256k1PrivateKey` have a number or two, beside whole words."""
    numbers = len(re.findall(r"(?i)[a-z]\d", value))
    return numbers >= (3 if re.search("[a-z]{4}", value) else 2)
