"""Commands: Markdown that stands in for a message, with the words after its name filled in."""

import re
import shlex
from dataclasses import dataclass
from pathlib import Path

from lsp_agent.guidance import front_matter
from lsp_agent.guidance.front_matter import Unusable
from lsp_agent.guidance.plugin_folders import with_folders

_PLACEHOLDER = r"\$ARGUMENTS\[(?P<index>\d{1,3})\]|\$(?P<name>\w+)"
_QUOTED = re.compile(r"""\\.|"(?:\\.|[^"\\])*"|'[^']*'""")
_SHELL = r"(?<!\S)!`(?P<shell>[^`\n]+)`"


@dataclass(frozen=True)
class UserCommand:
    description: str
    body: str
    argument_names: tuple[str, ...]
    unused: tuple[str, ...] = ()  # the fields of its front matter that have no effect

    def expand(self, words: str) -> tuple[str, list[str]]:
        """The message, and the shell commands whose output is to go with it."""
        values = {str(number): part for number, part in enumerate(split_words(words))}
        values |= {name: values.get(str(number), "") for number, name in enumerate(self.argument_names)}
        values["ARGUMENTS"] = words
        used = set[str]()
        commands = list[str]()

        def filled(found: re.Match[str]) -> str:
            if found["shell"]:
                commands.append(_shell_command(found["shell"], values, used))
                return f"(the attached output of `{found['shell']}`)"
            if (key := found["index"] or found["name"]) not in values:
                return found[0]  # such as $1 in an example of SQL
            used.add(key)
            return values[key]

        text = re.sub(f"{_SHELL}|{_PLACEHOLDER}", filled, self.body)
        if words and not used:
            text += f"\n\nARGUMENTS: {words}"
        return text, commands


def split_words(words: str) -> list[str]:
    """Quotes group words, and a backslash is only a backslash."""
    try:
        return shlex.split(words.replace("\\", "\\\\"))
    except ValueError:  # an apostrophe in prose
        return words.split()


def _shell_command(text: str, values: dict[str, str], used: set[str]) -> str:
    """Each word goes in as a variable, which the shell never reads as code, whatever quotes it stands in."""
    assigned: dict[str, str] = {}

    def variable(found: re.Match[str]) -> str:
        if (key := found["index"] or found["name"]) not in values:
            return found[0]
        used.add(key)
        assigned[f"argument_{key}"] = values[key]
        reference = f"${{argument_{key}}}"
        is_quoted = any(
            q[0][0] == "'" and q.start() < found.start() < q.end() for q in _QUOTED.finditer(text)
        )
        return f"'\"{reference}\"'" if is_quoted else reference  # single quotes would keep it from being read

    script = re.sub(_PLACEHOLDER, variable, text)
    return "".join(f"{name}={shlex.quote(value)}; " for name, value in assigned.items()) + script


def load_command(file: Path) -> UserCommand:
    """Raises `Unusable`."""
    document = front_matter.parse(front_matter.read_markdown(file, errors="strict"))
    if not (body := document.body.strip()):
        raise Unusable("is empty")
    description = document.text("description") or body.partition("\n")[0].lstrip("# ")
    names = tuple(re.findall(r"\w+", document.text("arguments")))
    summary = ": ".join(filter(None, (document.text("argument-hint"), description)))[:200]
    unused = document.others("name description arguments argument-hint disable-model-invocation")
    return UserCommand(summary, with_folders(body, file), names, unused)
