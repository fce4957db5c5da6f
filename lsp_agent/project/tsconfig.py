"""A tsconfig.json with what it extends. `tsc --showConfig` would take a second for each, and trust."""

from dataclasses import dataclass, replace

from lsp_agent.core.messages import Json
from lsp_agent.project.files import ProjectFiles, folder_of, join, string, strings, table, tables, upwards
from lsp_agent.project.model import FileSet

_MAX_EXTENDS = 10


@dataclass(frozen=True)
class TsConfig:
    """Paths start at the project's root. None is a list that no file in the chain sets."""

    path: str
    options: Json
    files: tuple[str, ...] | None = None
    include: tuple[str, ...] | None = None
    exclude: tuple[str, ...] | None = None
    aliases: tuple[str, ...] = ()  # where its `paths` lead
    references: tuple[str, ...] = ()
    extended: tuple[str, ...] = ()  # the project's files that it builds on, with links followed

    @property
    def file_set(self) -> FileSet:
        if self.files is None and self.include is None:
            return FileSet((folder_of(self.path),), self.exclude or ())
        return FileSet((*(self.files or ()), *(self.include or ())), self.exclude or ())


def read_tsconfig(files: ProjectFiles, path: str) -> TsConfig:
    defaults = {"allowJs": True, "skipLibCheck": True} if path.endswith("jsconfig.json") else {}
    config = _extended(files, TsConfig(path, defaults), path, _MAX_EXTENDS)
    targets = (string(reference.get("path")) for reference in tables(files.json(path).get("references")))
    return replace(config, references=tuple(config_at(join(folder_of(path), target)) for target in targets))


def config_at(path: str) -> str:
    """tsc takes a folder for the tsconfig.json in it."""
    return path if path.endswith(".json") else join(path, "tsconfig.json")


def with_references(files: ProjectFiles, path: str) -> list[TsConfig]:
    """A config and all that it refers to, directly or not."""
    found: dict[str, TsConfig] = {}
    pending = [path]
    while pending:
        if (path := pending.pop(0)) not in found and files.exists(path):
            found[path] = read_tsconfig(files, path)
            pending += found[path].references
    return list(found.values())


def _extended(files: ProjectFiles, config: TsConfig, path: str, depth: int) -> TsConfig:
    """`config` with one file of its chain laid over it."""
    real = _real_path(files, path)
    own = files.json(real) if real else {}
    folder = folder_of(path)
    if real and path != config.path:
        config = replace(config, extended=(*config.extended, real))
    for name in strings(own.get("extends")) if depth else ():
        if base := _resolve(files, folder, name):
            config = _extended(files, config, base, depth - 1)

    def paths(names: object, base: str = folder) -> tuple[str, ...]:
        return tuple(
            join(folder_of(config.path), name.replace("${configDir}", "."))
            if name.startswith("${configDir}")
            else join(base, name)
            for name in strings(names)
        )

    options = table(own, "compilerOptions")
    if "paths" in options:
        targets = [target for each in table(options, "paths").values() for target in strings(each)]
        config = replace(config, aliases=paths(targets, join(folder, string(options.get("baseUrl")))))
    return replace(
        config,
        options=config.options | options,
        files=paths(own["files"]) if "files" in own else config.files,
        include=paths(own["include"]) if "include" in own else config.include,
        exclude=paths(own["exclude"]) if "exclude" in own else config.exclude,
    )


def _real_path(files: ProjectFiles, path: str) -> str | None:
    """A config in node_modules is often reached through a link. None if it leads out of the project."""
    real = (files.root / path).resolve()
    return real.relative_to(files.root).as_posix() if real.is_relative_to(files.root) else None


def _resolve(files: ProjectFiles, folder: str, name: str) -> str | None:
    if name.startswith("."):
        starts = [join(folder, name)]
    else:
        starts = [join(parent, f"node_modules/{name}") for parent in upwards(folder)]
    candidates = (f"{start}{ending}" for start in starts for ending in ("", ".json", "/tsconfig.json"))
    return next((path for path in candidates if path.endswith(".json") and files.exists(path)), None)
