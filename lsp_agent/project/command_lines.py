"""Finds the runs of checkers and formatters in a line of shell, and sorts their arguments."""

import re
import shlex
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from lsp_agent.project.files import ProjectFiles, is_outside, join
from lsp_agent.project.model import OTHER_LINTERS, Check, FileSet, is_glob

PROGRAMS = (
    *("mypy", "dmypy", "pyright", "basedpyright", "pyrefly", "ty", "ruff", "black"),
    *("tsc", "tsgo", "vue-tsc", "svelte-check", "eslint", "biome", "next", "go", "cargo"),
    *OTHER_LINTERS,
)
NAMES_A_PROGRAM = re.compile(rf"\b({'|'.join(PROGRAMS)})\b")
_RUNNER = re.compile(
    r"uvx?|poetry|pdm|hatch|pipenv|pipx|pixi|conda|(micro)?mamba|python[\d.]*|np[mx]|pnp[mx]|yarn|bunx?"
    r"|docker|docker-compose|lerna|cross-env|env|time|exec|\w+=.*|.*[${].*"
)
_NO_RUN = {"install", "add", "remove", "sync", "show", "update", "upgrade", "pip", "i", "why", "list", "tox"}
_RUNNER_OPTIONS = re.compile(r"--(with|from|group|only-group|extra|package|filter)|-[en]")  # each has a value
_IN_EACH_MEMBER = {"-r", "--recursive", "--workspaces", "-ws", "foreach", "lerna"}
_TAKES_SCRIPTS = {"concurrently", "conc", "sh", "bash"}  # each quoted argument is a line of shell
_FOLDER_OPTIONS = {"--directory", "--dir", "-C", "--cwd"}


@dataclass(frozen=True)
class CommandLine:
    """One run of a program that we know, as some file of the project writes it."""

    program: str
    words: tuple[str, ...]
    folder: str
    source: str
    passed_files: FileSet | None = None  # what pre-commit adds to the words
    variables: tuple[tuple[str, str], ...] = ()  # those in front of it that bear on the result
    is_for_each_member: bool = False  # of the workspace in its folder, as with `pnpm -r exec`


@dataclass(frozen=True)
class Flags:
    """A program's flags, as regular expressions for their names."""

    kept: str  # those that bear on the result; the rest are about output, caches and fixing
    with_a_value: str


def commands_in(script: str, folder: str, source: str) -> Iterator[CommandLine]:
    """The runs in a shell script, less those whose failure it ignores."""
    for line in re.sub(r"\\\r?\n", " ", script).splitlines():
        if not NAMES_A_PROGRAM.search(line) and "cd " not in line:
            continue
        outer_folders: list[str] = []  # of the subshells that are open
        tokens = _tokens(line)
        for words, end in _simple_commands(tokens):
            if words == ["("]:
                outer_folders.append(folder)
            elif words == [")"]:
                folder = outer_folders.pop() if outer_folders else folder
            elif words[0] in ("cd", "pushd") and len(words) > 1:
                folder = join(folder, words[1]) if "$" not in words[1] else folder
            elif _TAKES_SCRIPTS.intersection(words[:2]):
                yield from (each for word in words[1:] for each in commands_in(word, folder, source))
            elif not _ignores_failure(tokens[end:]) and (command := command_of(words, folder, source)):
                yield command


def command_of(words: Sequence[str], folder: str, source: str) -> CommandLine | None:
    """Looks through `uv run`, `python -m`, `npx` and their like to the program that is run."""
    previous = ""
    for index, word in enumerate(words):
        name = re.split(r"[/\\})]", word)[-1].partition("@")[0]
        option, _, value = word.partition("=")
        if previous in _FOLDER_OPTIONS:
            folder = join(folder, word)
        elif option in _FOLDER_OPTIONS and value:
            folder = join(folder, value)
        elif name in PROGRAMS and not _RUNNER_OPTIONS.fullmatch(previous):
            if is_outside(folder):
                return None
            before = words[:index]
            paths = [each for each in before if each.startswith("MYPYPATH=") and not _is_unresolved(each)]
            return CommandLine(
                name,
                tuple(words[index + 1 :]),
                folder,
                source,
                variables=tuple(("MYPYPATH", each.partition("=")[2]) for each in paths),
                is_for_each_member=not _IN_EACH_MEMBER.isdisjoint(before),
            )
        elif word in _NO_RUN or (index == 0 and not (_RUNNER.fullmatch(name) or _RUNNER.fullmatch(word))):
            return None
        previous = word
    return None


def sort_words(words: Iterable[str], flags: Flags) -> tuple[list[str], list[str]]:
    """The flags to keep, each joined to its value with `=`, and the words that are no flags."""
    kept: list[str] = []
    others: list[str] = []
    remaining = iter(words)
    for word in remaining:
        name = word.partition("=")[0]
        if not word.startswith("-"):
            others.append(word)
            continue
        if word == name and re.fullmatch(flags.with_a_value, name):
            word = f"{name}={next(remaining, '')}"
        if re.fullmatch(flags.kept, name) and not _is_unresolved(word):
            kept.append(word)
    return kept, others


def values_of(arguments: Iterable[str], *names: str) -> list[str]:
    return [word.partition("=")[2] for word in arguments if word.partition("=")[0] in names]


def value_of(arguments: Iterable[str], *names: str) -> str | None:
    return next(iter(values_of(arguments, *names)), None)


def check_of(files: ProjectFiles, command: CommandLine, flags: Flags) -> Check | None:
    """None for a command that checks nothing of ours, or whose files cannot be told without running it."""
    if {"--version", "--help", "--init"} & set(command.words) or not files.exists(command.folder):
        return None
    arguments, names = sort_words(command.words, flags)
    paths = [join(command.folder, name) for name in names if not _is_unresolved(name)]
    paths = [path for path in paths if files.exists(path) or (is_glob(path) and not is_outside(path))]
    check = Check(
        command.program,
        command.folder,
        arguments=tuple(arguments),
        source=command.source,
        variables=command.variables,
    )
    if paths:
        return replace(check, files=FileSet(tuple(paths)), names_files=True)
    if command.passed_files:
        return replace(check, files=command.passed_files, names_files=True)
    return None if names else replace(check, files=FileSet((command.folder,)))


def without_repeats(checks: Collection[Check]) -> list[Check]:
    """Drops each check that another includes. Of equal ones the first stays."""

    def includes(one: Check, other: Check) -> bool:
        return (
            (one.checker, one.folder, one.settings) == (other.checker, other.folder, other.settings)
            and set(one.arguments) == set(other.arguments)
            and one.warnings_fail >= other.warnings_fail
            and one.files.holds_all_of(other.files)
        )

    kept: list[Check] = []
    for check in checks:
        if not any(includes(earlier, check) for earlier in kept):
            kept = [earlier for earlier in kept if not includes(check, earlier)]
            kept.append(check)
    return kept


def _is_unresolved(word: str) -> bool:
    return bool(re.search(r"\$[\w({@*]|\{\{|\{[^,}]*\}|`", word))


def _tokens(line: str) -> list[str]:
    lexer = shlex.shlex(line, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    try:
        return [*lexer, ";"]
    except ValueError:  # a quote that the next line closes
        return []


def _simple_commands(tokens: Sequence[str]) -> Iterator[tuple[list[str], int]]:
    """Each command of a chain, with the index of the token after it. A bracket is a command of its own."""
    words: list[str] = []
    for index, token in enumerate(tokens):
        if token.strip("();<>|&"):
            words.append(token)
            continue
        if words:
            # In `2>&1`, the number belongs to the redirection.
            is_redirected = token.startswith(">") and len(words) > 1 and words[-1] in ("1", "2")
            yield words[:-1] if is_redirected else words, index
            words = []
        yield from (([bracket], index) for bracket in token if bracket in "()")


def _ignores_failure(following: Sequence[str]) -> bool:
    """As with `|| true`, or `|| echo` and no `exit` after it."""
    is_caught = (
        len(following) > 1 and following[0] == "||" and following[1] in ("true", ":", "echo", "printf")
    )
    return is_caught and "exit" not in following and "false" not in following
