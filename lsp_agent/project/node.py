"""TypeScript and JavaScript packages, in npm, pnpm, Yarn and Bun workspaces or on their own."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from lsp_agent.core.messages import Json
from lsp_agent.project.command_lines import CommandLine, Flags, check_of, sort_words, value_of
from lsp_agent.project.ecosystem import Ecosystem
from lsp_agent.project.files import ProjectFiles, folder_of, join, string, table, upwards
from lsp_agent.project.model import EXTENSIONS, Check, FileSet, Package, is_within, relative
from lsp_agent.project.tsconfig import TsConfig, config_at, read_tsconfig, with_references
from lsp_agent.workspace.git_layout import git_top

COMPILERS = ("tsc", "vue-tsc", "svelte-check")
DEPENDENCY_KEYS = ("dependencies", "devDependencies", "peerDependencies", "optionalDependencies")
LINTER_SETTINGS = {"eslint": ("eslint.config.*", ".eslintrc*"), "biome": ("biome.json", "biome.jsonc")}
PRETTIER_SETTINGS = (".prettierrc*", "prettier.config.*")
_COMPILER_FLAGS = Flags(
    r"-p|--project|--tsconfig|--(strict\w*|no(Unused|Implicit|Unchecked|Fallthrough|Property)\w+|checkJs"
    r"|allowJs|skipLibCheck|exactOptionalPropertyTypes|isolatedModules|fail-on-warnings"
    r"|lib|target|module|moduleResolution|jsx|types)",
    r"-[pmt]|--(project|tsconfig|out\w+|\w+Dir|module\w*|target|lib|jsx|types|tsBuildInfoFile|output|threshold"
    r"|workspace|ignore|compiler-warnings|diagnostic-sources)",
)
_LINTER_FLAGS = {
    "eslint": Flags(
        r"-c|--(config|max-warnings|quiet|rule|ignore-pattern|ignore-path|report-unused-disable-directives)",
        r"-[cfo]|--(config|max-warnings|rule|ignore-\w+|ext|format|cache-\w+|output-file|flag|concurrency)",
    ),
    "biome": Flags(r"--(error-on-warnings|only|skip)", r"--(only|skip|config-path|reporter|max-diagnostics)"),
}
_MANAGERS = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "bun.lock": "bun", "bun.lockb": "bun"}
_TEST_SCRIPTS = ("test:unit", "test:lib", "test:spec", "test")
_END_TO_END = re.compile(r"playwright|cypress|wdio|nightwatch|testcafe|puppeteer|karma|docker|--browser|e2e")
_IN_EACH_MEMBER = re.compile(r"\bpnpm\b[^&|;\n]* (-r|--recursive)\b|--workspaces\b|\byarn workspaces\b")
# npm's placeholder, and other scripts that only start those of other packages.
_NO_TESTS_OF_ITS_OWN = re.compile(r"no test specified|--filter|\b(nx|turbo|lerna) ")
_EXCLUDED = re.compile(r"--(exclude|ignore|testPathIgnorePatterns)[= ]\S+")
_RUNS_A_SCRIPT = re.compile(r"\b(?:npm|pnpm|yarn|bun)(?: run(?:-script)?)?(?: -\S+)* ([\w:.-]+)")
_MAX_SCRIPT_DEPTH = 3


class Node(Ecosystem):
    language = "typescript"

    def folders(self) -> set[str]:
        settings = (glob for globs in LINTER_SETTINGS.values() for glob in globs)
        in_the_root = {"."} if self.files.inside(".", *settings, *PRETTIER_SETTINGS) else set()
        return self.files.folders_with("package.json", "tsconfig.json", "jsconfig.json") | in_the_root

    def checks_from(self, command: CommandLine) -> Iterator[Check]:
        name = "tsc" if command.program == "tsgo" else command.program
        if name in COMPILERS:
            yield from self._compiler_checks(replace(command, program=name))
        elif name == "biome" and command.words[:1] in (("lint",), ("check",), ("ci",)):
            yield from self._linter_check(replace(command, words=command.words[1:]))
        elif name == "next" and command.words[:1] == ("lint",):
            yield from self._linter_check(replace(command, program="eslint", words=command.words[1:]))
        elif name == "eslint":
            yield from self._linter_check(command)

    def configured_checks(self, folder: str, commanded: Sequence[Check]) -> Iterator[Check]:
        compiled = {folder_of(check.settings) for check in commanded if check.checker in COMPILERS}
        configs = self.files.inside(folder, "tsconfig.json", "jsconfig.json")[:1]
        configs += self.files.inside(folder, "tsconfig.app.json", "tsconfig.node.json")
        if folder not in compiled:
            for config in (each for path in configs for each in with_references(self.files, path)):
                is_needless = self._is_only_a_base(config) or self._is_repeated_above(config, commanded)
                if folder_of(config.path) not in compiled and not is_needless:
                    yield from _compiler_check(self._compiler(folder_of(config.path)), config, config.path)
        for name, globs in LINTER_SETTINGS.items():
            is_run = any(
                is_within(start, folder) or is_within(folder, start)
                for check in commanded
                if check.checker == name
                for start in check.files.folders
            )
            settings = self.files.inside(folder, *globs)
            if settings and not is_run:
                yield Check(name, folder, FileSet((folder,)), settings=settings[0], source=settings[0])

    def package(self, folder: str, commands: Sequence[CommandLine]) -> Package:
        return Package(
            folder,
            self.language,
            string(self._manifest(folder).get("name")),
            environment=next(filter(Path.is_dir, module_folders(self.files.root, folder)), None),
            formatters=self._formatters(folder),
            tests=self._tests(folder),
        )

    def dependencies(self, package: Package, others: Sequence[Package]) -> Iterator[Package]:
        manifest = self._manifest(package.path)
        wanted = {name: version for key in DEPENDENCY_KEYS for name, version in table(manifest, key).items()}
        reached: list[str] = []
        for check in package.checks:
            if check.checker in COMPILERS:
                config = read_tsconfig(self.files, check.settings)
                reached += FileSet((*config.aliases, *config.references)).folders
        holders = {_nearest(path, (package, *others)) for path in reached}
        for other in others:
            if other in holders or (
                other.name in wanted and self._is_linked(package, other, wanted[other.name])
            ):
                yield other

    def _is_linked(self, package: Package, other: Package, version: object) -> bool:
        """A package of the same name may just as well come from the registry, as in an example."""
        linked = is_linked(self.files.root, package.path, other)
        by_protocol = string(version).startswith(("workspace:", "file:", "link:", "portal:", "*"))
        return by_protocol if linked is None else linked

    def _is_only_a_base(self, config: TsConfig) -> bool:
        """Whether it names no files, and is there for the packages below it to extend."""
        if config.files is not None or config.include is not None:
            return False
        below = (
            path for path in self.files.named("tsconfig.json") if is_within(path, folder_of(config.path))
        )
        return any(config.path in read_tsconfig(self.files, path).extended for path in below)

    def _is_repeated_above(self, config: TsConfig, commanded: Sequence[Check]) -> bool:
        """Whether the project runs a config that this one extends, on all its files and with its options."""
        bases = [c for c in commanded if c.settings in config.extended and c.options == config.options]
        if config.references or not bases:
            return False
        sources = self.files.named(*(f"*{ending}" for ending in EXTENSIONS[self.language]))
        own = [path for path in sources if path in config.file_set]
        return bool(own) and any(all(path in base.files for path in own) for base in bases)

    def _manifest(self, folder: str) -> Json:
        return self.files.json(join(folder, "package.json"))

    def _compiler(self, folder: str) -> str:
        """tsc takes the import of a component for an error, so a package with components has its own."""
        for parent in upwards(folder):
            manifest = self._manifest(parent)
            names = {name for key in DEPENDENCY_KEYS for name in table(manifest, key)}
            for compiler, ending in (("vue-tsc", "*.vue"), ("svelte-check", "*.svelte")):
                if compiler in names and any(is_within(path, folder) for path in self.files.named(ending)):
                    return compiler
        return "tsc"

    def _compiler_checks(self, command: CommandLine) -> Iterator[Check]:
        words = [word for word in command.words if word not in ("true", "false")]
        flags, names = sort_words(words, _COMPILER_FLAGS)
        builds = bool({"-b", "--build"} & set(words))
        if {"--init", "--version", "-v", "--clean"} & set(words) or (names and not builds):
            return
        names = names or [value_of(flags, "-p", "--project", "--tsconfig") or "."]
        flags = [flag for flag in flags if not flag.startswith(("-p=", "--project=", "--tsconfig="))]
        if "false" in command.words:  # some flag is turned off
            flags = [flag for flag in flags if "=" in flag]
        for path in (config_at(join(command.folder, name)) for name in names):
            configs = with_references(self.files, path)
            # A config that only lists others checks nothing by itself, which nobody means.
            if configs and configs[0].file_set.include and not builds:
                configs = configs[:1]
            for config in configs:
                yield from _compiler_check(command.program, config, command.source, flags)
                if config.references and flags and not builds:  # a build takes no such flags
                    yield from _compiler_check(
                        command.program, replace(config, references=()), command.source, flags
                    )

    def _linter_check(self, command: CommandLine) -> Iterator[Check]:
        if check := check_of(self.files, command, _LINTER_FLAGS[command.program]):
            settings = self.files.above(check.folder, *LINTER_SETTINGS[command.program])
            is_strict = value_of(check.arguments, "--max-warnings") == "0"
            warnings_fail = is_strict or "--error-on-warnings" in check.arguments
            kept = tuple(word for word in check.arguments if word != "--max-warnings=0")
            yield replace(
                check, arguments=kept, settings=next(iter(settings), ""), warnings_fail=warnings_fail
            )

    def _formatters(self, folder: str) -> tuple[str, ...]:
        for parent in upwards(folder):
            for path in self.files.inside(parent, *LINTER_SETTINGS["biome"]):
                if table(self.files.json(path), "formatter").get("enabled") is not False:
                    return ("biome",)
            manifest = self._manifest(parent)
            names_it = "prettier" in manifest or any(
                "prettier" in table(manifest, k) for k in DEPENDENCY_KEYS
            )
            if names_it or self.files.inside(parent, *PRETTIER_SETTINGS):
                return ("prettier",)
        return ()

    def _tests(self, folder: str) -> str | None:
        locks = self.files.above(folder, *_MANAGERS)
        manager = _MANAGERS[locks[0].rpartition("/")[2]] if locks else "npm"
        if top := next(filter(self._builds_and_tests_its_members, upwards(folder)), None):
            return f"{manager} run test" if top == folder else None
        for name in _TEST_SCRIPTS:
            script = self._script(folder, name)
            if script and not any(
                each.search(script) for each in (_END_TO_END, _IN_EACH_MEMBER, _NO_TESTS_OF_ITS_OWN)
            ):
                return f"{manager} run {name}"
        return None

    def _builds_and_tests_its_members(self, folder: str) -> bool:
        """Then a member's tests import the others' build output, and on their own would miss the draft."""
        script = self._script(folder, "test")
        if not (_IN_EACH_MEMBER.search(script) and "build" in script + self._script(folder, "pretest")):
            return False
        members = (each for each in self.files.folders_with("package.json") if is_within(each, folder))
        return not any(_END_TO_END.search(self._script(member, "test")) for member in members)

    def _script(self, folder: str, name: str) -> str:
        """With the scripts that it runs, and without the files that it excludes. Empty if there is none."""
        if not string(table(self._manifest(folder), "scripts").get(name)):
            return ""
        return _EXCLUDED.sub("", with_scripts(self.files, folder, f"npm run {name}"))


def with_scripts(files: ProjectFiles, folder: str, command: str) -> str:
    """A command, and on further lines the package scripts that it runs."""
    scripts = table(files.json(join(folder, "package.json")), "scripts")
    lines, latest = [command], [command]
    for _ in range(_MAX_SCRIPT_DEPTH):
        names = (name for line in latest for name in _RUNS_A_SCRIPT.findall(line))
        latest = [script for name in names if (script := string(scripts.get(name)))]
        lines += latest
    return "\n".join(lines)


def module_folders(root: Path, folder: str) -> Iterator[Path]:
    """Where Node looks for packages from a folder, the nearest first, as far up as the repository goes."""
    top = git_top(root) or root
    place = root / folder
    levels = len(place.parts) - len(top.parts)
    return (parent / "node_modules" for parent in (place, *place.parents[:levels]))


def is_linked(root: Path, folder: str, package: Package) -> bool | None:
    """Whether a package's name leads to it from a folder. None if nothing of that name is installed."""
    if not package.name:
        return None
    for modules in module_folders(root, folder):
        if os.path.lexists(modules / package.name):
            return (modules / package.name).resolve() == root / package.path
    return None


def _compiler_check(name: str, config: TsConfig, source: str, flags: Sequence[str] = ()) -> Iterator[Check]:
    if config.file_set.include:
        folder = folder_of(config.path)
        # A referenced project is seen through its declarations, which only a build brings up to date.
        mode = "--tsconfig" if name == "svelte-check" else "--build" if config.references else "--project"
        yield Check(
            name,
            folder,
            config.file_set,
            (mode, relative(config.path, folder), *(flags if mode != "--build" else ())),
            settings=config.path,
            source=source,
            warnings_fail="--fail-on-warnings" in flags,
            extended=config.extended,
            options=config.options,
        )


def _nearest(path: str, packages: Sequence[Package]) -> Package | None:
    holding = (package for package in packages if is_within(path, package.path))
    return max(holding, key=lambda package: len(package.path.removeprefix(".")), default=None)
