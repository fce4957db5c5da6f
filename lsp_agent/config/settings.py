"""Every setting, with its default and its description. docs/settings.md is generated from this file."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, JsonValue, field_validator, model_validator

from lsp_agent.core.messages import Effort
from lsp_agent.core.models import Api
from lsp_agent.core.tasks import Limits


class Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class ProviderSettings(Table):
    api: Api = Field(default="openai-chat", description="The API that the server speaks.")
    base_url: str | None = Field(default=None, pattern="^https?://", description="The server's address.")
    api_key_env: str | None = Field(default=None, description="The environment variable that holds its key.")


class PriceSettings(Table):
    input: float = Field(ge=0, description="US dollars for a million input tokens.")
    output: float = Field(ge=0, description="The same for output tokens.")
    cache_read: float | None = Field(
        default=None, ge=0, description="The same for cache hits; unset is `input`."
    )
    cache_write: float | None = Field(
        default=None, ge=0, description="The same for cache writes; unset is `input`."
    )


class ModelSettings(Table):
    window: int | None = Field(default=None, gt=0, description="The most input tokens that the model takes.")
    max_output_tokens: int | None = Field(default=None, gt=0, description="The longest reply to ask for.")
    price: PriceSettings | None = Field(default=None, description="Replaces the built-in price.")


class CheckerSettings(Table):
    enabled: bool = Field(
        default=True, description="`false` turns it off. `true` uses it even where no project file names it."
    )
    kind: Literal["server", "command"] | None = Field(
        default=None, description="For a new checker: a language `server`, the default, or a `command`."
    )
    command: tuple[str, ...] | None = Field(
        default=None,
        min_length=1,
        description="Its command line. A server speaks on standard I/O. A command may take `{files}`.",
    )
    extensions: tuple[str, ...] | None = Field(
        default=None, description='The files that it checks, as in `[".py"]`.'
    )
    role: Literal["types", "lint"] | None = Field(
        default=None, description="Only a `types` checker, the default, can make a draft `verified`."
    )
    settings_files: tuple[str, ...] | None = Field(
        default=None, description="Globs for the names of its settings files. A change to one restarts it."
    )
    options: dict[str, JsonValue] | None = Field(
        default=None,
        description="A server's initialization options, and its answer when it asks for settings.",
    )
    probe: str | None = Field(
        default=None,
        description="Code with a type error, to add to a file. A server that only pushes needs it.",
    )
    pattern: str | None = Field(
        default=None,
        description="A regular expression for a command's diagnostic. Unset is `path:line:column: text`.",
    )

    @field_validator("pattern")
    @classmethod
    def _has_groups(cls, pattern: str) -> str:
        try:
            groups = re.compile(pattern).groupindex
        except (re.error, OverflowError) as error:
            raise ValueError(str(error)) from error
        if not groups.keys() >= {"path", "line", "message"}:
            raise ValueError("it needs groups named path, line and message")
        return pattern


Formatter = Literal["black", "ruff format", "biome", "prettier", "gofmt", "rustfmt", "clang-format"]


class PackageSettings(Table):
    """Each key that is set replaces what was found. `lsp-agent doctor` shows the result."""

    enabled: bool = Field(default=True, description="`false` makes the folder part of the package above it.")
    language: Literal["python", "typescript", "go", "rust", "c"] | None = Field(
        default=None, description="Makes the folder a package, or picks one of several in it."
    )
    environment: str | None = Field(
        default=None, description="Its Python environment or interpreter, from its folder."
    )
    checkers: tuple[str, ...] | None = Field(
        default=None, description='Its commands for built-in checkers, as in `["mypy --strict app"]`.'
    )
    formatters: tuple[Formatter, ...] | None = Field(
        default=None, description='Its formatters, as in `["ruff format"]`.'
    )
    tests: str | None = Field(default=None, description='Its test command. `""` is none.')
    depends_on: tuple[str, ...] | None = Field(
        default=None, description="The folders of the packages that it uses, from the root."
    )


class SandboxSettings(Table):
    use: Literal["overlay", "copy", "unsandboxed"] = Field(
        default="overlay", description="Where commands run. If that does not work here, the next is tried."
    )
    readable: tuple[str, ...] = Field(
        default=(), description="Hidden files and folders that every command may read, such as a toolchain."
    )


Variable = Annotated[str, Field(coerce_numbers_to_str=True)]
Rule = Annotated[str, Field(pattern=r"^(shell|network|read|edit|mcp|web)(\(.*\S.*\))?$")]


class PermissionSettings(Table):
    """Each layer of the settings adds to these lists."""

    allow: tuple[Rule, ...] = Field(
        default=(), description="Rules such as `network(npm install *)` or `read(.env.test)`."
    )
    ask: tuple[Rule, ...] = Field(
        default=(), description="Rules such as `shell(git *)` or `edit(migrations/)`."
    )
    deny: tuple[Rule, ...] = Field(default=(), description="Rules such as `shell(rm *)` or `read(private/)`.")


class TestSettings(Table):
    enabled: bool = Field(default=True, description="`false` runs no tests on a draft.")
    command: str | None = Field(
        default=None, description="One shell command, run in the root, in place of each package's own."
    )
    report: Annotated[str, Field(pattern=r"^([^/\\:][^:]*)?$")] = Field(
        default="", description="A glob for the JUnit XML files that the command writes, from its folder."
    )
    timeout: float = Field(default=600, gt=0, description="Seconds for one run.")
    retries: int = Field(default=2, ge=0, le=10, description="How often failures go back to the model.")
    network: bool = Field(
        default=False, description="The tests may use the network, as for a local database."
    )
    expose: tuple[str, ...] = Field(
        default=(), description='Hidden paths that they may read, as in `[".env"]`.'
    )


class McpSettings(Table):
    enabled: bool = Field(
        default=True, description="`false` turns the server off, wherever it is configured."
    )
    description: str = Field(default="", max_length=200, description="What it is for, as the model is told.")
    command: str | None = Field(default=None, description="A server that speaks on standard I/O.")
    args: tuple[str, ...] = Field(default=(), description="Its arguments.")
    env: dict[str, Variable] = Field(default={}, description="Its variables. `${NAME}` is one of yours.")
    cwd: str | None = Field(default=None, description="Its folder. Unset is the project's root.")
    url: str | None = Field(default=None, description="A server that speaks streamable HTTP.")
    headers: dict[str, str] = Field(
        default={}, description="Sent to it. With no `Authorization`, OAuth is used."
    )
    sse: bool = Field(default=False, description="The server at `url` speaks the older SSE transport.")
    timeout: float = Field(default=60, gt=0, description="Seconds for its start, and for each call.")

    @model_validator(mode="after")
    def _is_reached_in_one_way(self) -> Self:
        if self.enabled and bool(self.command) == bool(self.url):
            raise ValueError("a server has either a command or a url")
        return self


class Settings(Table):
    model: str | None = Field(
        default=None, description="`PROVIDER:NAME`. Unset, it follows the key that is set."
    )
    effort: Effort | None = Field(
        default=None, description="How hard the model reasons. Unset is its own default."
    )
    edit_format: Literal["auto", "edit", "patch"] = Field(
        default="auto",
        description="The tool offered for edits. `auto` gives `apply_patch` to OpenAI's GPT models.",
    )
    max_steps: int = Field(default=40, gt=0, description="Replies in one turn, or in one group of a `fix`.")
    max_cost: float = Field(
        default=5.0, ge=0, description="US dollars for one command, checked before each request."
    )
    context_tokens: int = Field(
        default=200_000,
        gt=0,
        description="The largest request, if the model takes as much. Near it, it is compacted.",
    )
    provider_compaction: bool = Field(
        default=False, description="Let Anthropic or OpenAI shorten the context themselves, before we do."
    )
    cache_lifetime: Literal["auto", "short", "long"] = Field(
        default="auto",
        description="How long Claude caches a conversation: five minutes, an hour, or by its pauses.",
    )
    memory: bool = Field(default=True, description="Send the index of notes, and let the agent propose more.")
    first_request_tokens: int = Field(
        default=6000, ge=0, description="The most code and symbol map to put in a turn's first request."
    )
    guidance_folders: tuple[str, ...] = Field(
        default=(), description="Folders outside the project that its AGENTS.md may import from or link to."
    )
    save_on_accept: bool = Field(
        default=True, description="With an editor plugin, save accepted files that had no unsaved typing."
    )
    diagnostics: Literal["auto", "on", "off"] = Field(
        default="auto",
        description="Show our checkers' diagnostics for open files. `auto` does so with an editor plugin, "
        "for a language that no other server reports on.",
    )
    notify: Literal["off", "sound", "system"] = Field(
        default="off", description="In an editor, how to be told of a finished task or a question."
    )
    max_retries: int = Field(default=4, ge=0, le=20, description="Retries after a temporary provider error.")
    check_timeout: float = Field(default=600, gt=0, description="Seconds to wait for a checker's answer.")
    checker_idle: float = Field(
        default=900, gt=0, description="Seconds after which an unused checker is stopped."
    )
    mode: Literal["review", "accept_verified"] = Field(
        default="review",
        description="`accept_verified` accepts an edit once it is verified and its tests pass.",
    )
    tests: TestSettings = Field(default=TestSettings(), description="The project's tests.")
    permissions: PermissionSettings = Field(default=PermissionSettings(), description="What tools may do.")
    search_url: str | None = Field(
        default=None,
        pattern="^https?://",
        description="A SearXNG server. Unset, the provider searches the web.",
    )
    mcp: dict[str, McpSettings] = Field(default={}, description="MCP servers, by name.")
    sandbox: SandboxSettings = Field(default=SandboxSettings(), description="How commands are confined.")
    providers: dict[str, ProviderSettings] = Field(default={}, description="Model servers, by name.")
    models: dict[str, ModelSettings] = Field(
        default={}, description="Facts about models, by `PROVIDER:NAME`."
    )
    checkers: dict[str, CheckerSettings] = Field(
        default={}, description="Checkers to add or change, by name."
    )
    packages: dict[str, PackageSettings] = Field(
        default={}, description="Corrections to the packages that were found, by folder."
    )
    python: str | None = Field(
        default=None, description="The interpreter for a Python package that has no environment of its own."
    )

    @property
    def limits(self) -> Limits:
        return Limits(self.max_steps, self.max_cost, self.context_tokens)

    def approved_folders(self, root: Path) -> list[Path]:
        return named_paths(self.guidance_folders, root)


def named_paths(names: Iterable[str], root: Path) -> list[Path]:
    """Each starts from the project's root, or from `~/`."""
    return [(Path.home() / name[2:] if name[:2] == "~/" else root / name).resolve() for name in names]
