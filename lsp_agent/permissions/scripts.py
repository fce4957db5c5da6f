"""What a shell command would run, as far as its text says."""

import posixpath
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import takewhile

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

_WRAPPERS = {
    *("builtin", "busybox", "chroot", "command", "coproc", "doas", "env", "exec", "flock", "ionice", "nice"),
    *("nohup", "parallel", "script", "setsid", "stdbuf", "strace", "sudo", "time", "timeout", "watch"),
    *("xargs", "bunx", "npx", "pnpx", "uvx"),
}
_WRAPPING_WORDS = {"-exec", "-execdir", "-ok", "-okdir", "exec", "run", "dlx"}  # find -exec, uv run
_EVALUATORS = {".", "alias", "eval", "source", "trap", "awk", "gawk"}
_SHELL = re.compile(r"(ba|da|z|k|fi)?sh|pwsh|powershell|cmd")
_INTERPRETER = re.compile(r"(python|pypy|perl|ruby|php|lua)[\d.]*|py|node|deno|bun|osascript")
_INLINE_CODE = re.compile(r"-|-[A-Za-z]*[cepEr].*|--(eval|print).*|eval")
_SCRIPT = re.compile(r"^[^-].*\.\w+$")  # what follows it is the script's own
_JOINERS = {"program", "list", "pipeline", "redirected_statement", "comment"}
_HARMLESS_REDIRECT = re.compile(r"[\d&]?>>? ?/dev/null|\d?>&\d")
_MAX_CHARACTERS = 20_000
_MAX_DEPTH = 5


@dataclass(frozen=True)
class Invocation:
    words: tuple[str | None, ...]  # None is a word that is known only when it runs
    runs_more: bool = False  # it is a wrapper, or is handed code

    @property
    def program(self) -> str:
        return _program(self.words[0])


@dataclass(frozen=True)
class Script:
    written: tuple[Invocation, ...]
    hidden: tuple[Invocation, ...]  # all that the wrappers and shells among them might run
    is_plain: bool  # simple commands in a row, with no variable, substitution or redirect to a file
    is_opaque: bool  # it may run something that its text does not name


def parse_script(text: str, depth: int = 0) -> Script:
    if len(text) > _MAX_CHARACTERS or depth > _MAX_DEPTH:
        return Script((), (), is_plain=False, is_opaque=True)
    # The shell joins these lines before it reads words, and the grammar does not.
    root = Parser(_bash()).parse(text.replace("\\\n", "").encode("utf-8", "replace")).root_node
    written: list[Invocation] = []
    hidden: list[Invocation] = []
    is_opaque = root.has_error
    for node in _commands(root):
        words = _words(node)
        starts = range(len(words)) if _wraps(words) else [0]
        has_code = any(_is_handed_code(words[start:]) for start in starts)
        written.append(Invocation(words, runs_more=len(starts) > 1 or has_code))
        hidden += (Invocation(words[start:]) for start in starts[1:])
        is_opaque |= has_code or any(words[start] is None for start in starts)
        if len(starts) > 1 or has_code:  # as in sh -c 'rm x', or env -S 'rm x'
            for inner in (parse_script(word, depth + 1) for word in words[1:] if word and " " in word):
                hidden += (*inner.written, *inner.hidden)
    is_plain = not root.has_error and _is_plain(root) and all(None not in each.words for each in written)
    return Script(tuple(written), tuple(hidden), is_plain, is_opaque)


def starting_folder(text: str, folder: str = ".") -> str:
    """Find the project's folder that a command changes to first, as in `cd backend && pytest`."""
    found = re.match(r"""\s*cd\s+(["']?)([\w.@][\w./@ -]*?)\1\s*(&&|;|\n)""", text)
    changed_to = posixpath.normpath(f"{folder}/{found[2]}") if found else folder
    return folder if changed_to.split("/")[0] == ".." else changed_to


@cache
def _bash() -> Language:
    return Language(tree_sitter_bash.language())


def _commands(root: Node) -> Iterator[Node]:
    nodes = [root]
    while nodes:
        node = nodes.pop()
        nodes += reversed(node.named_children)
        if node.type == "command":
            yield node


def _words(command: Node) -> tuple[str | None, ...]:
    nodes = [*command.children_by_field_name("name"), *command.children_by_field_name("argument")]
    if command.parent and command.parent.type == "redirected_statement":
        # In `git >log push`, the grammar takes push for a second destination.
        for redirect in command.parent.children_by_field_name("redirect"):
            nodes += redirect.children_by_field_name("destination")[1:]
    return tuple(map(_literal, nodes)) or (None,)


def _literal(node: Node) -> str | None:
    text = _text(node)
    unquoted = re.sub(r"\\.|'[^']*'|\"(?:\\.|[^\"\\$`])*\"", "", text, flags=re.DOTALL)
    is_name = node.type == "command_name" and text != "["
    if re.search(r"[$`(\"']|\{.*(,|\.\.)", unquoted) or (is_name and re.search(r"[*?[]", unquoted)):
        return None
    try:
        return " ".join(shlex.split(text))
    except ValueError:
        return None


def _is_plain(root: Node) -> bool:
    nodes = [root]
    while nodes:
        node = nodes.pop()
        if node.type in _JOINERS:
            nodes += node.named_children
        elif node.type == "command":
            words = {*node.children_by_field_name("name"), *node.children_by_field_name("argument")}
            nodes += (child for child in node.named_children if child not in words)
        elif not (node.type == "file_redirect" and _HARMLESS_REDIRECT.fullmatch(_text(node))):
            return False
    return True


def _wraps(words: tuple[str | None, ...]) -> bool:
    return _program(words[0]) in _WRAPPERS or not _WRAPPING_WORDS.isdisjoint(words[1:])


def _is_handed_code(words: tuple[str | None, ...]) -> bool:
    """A shell or an interpreter that gets its code in an argument or on its standard input."""
    program = _program(words[0])
    if not _INTERPRETER.fullmatch(program):
        return program in _EVALUATORS or bool(_SHELL.fullmatch(program))
    own = takewhile(lambda word: word != "-m" and not _SCRIPT.search(word or ""), words[1:])
    return len(words) == 1 or any(word is None or _INLINE_CODE.fullmatch(word) for word in own)


def _program(word: str | None) -> str:
    return re.split(r"[/\\]", word or "")[-1].lower().removesuffix(".exe")


def _text(node: Node) -> str:
    return (node.text or b"").decode("utf-8", "replace")
