"""The projects that the errors come from, and what makes a folder of their sources a project."""

import json
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

TOOLS = Path(__file__).parents[2] / ".tools"
_COMPILER_OPTIONS = {
    "strict": True,
    "noEmit": True,
    "skipLibCheck": True,
    "allowImportingTsExtensions": True,
    "target": "es2022",
    "module": "esnext",
    "moduleResolution": "bundler",
    "jsx": "preserve",
    "types": ["*"],
}


@dataclass(frozen=True)
class Subject:
    kind: str  # history or upgrade
    name: str
    sources: Sequence[str] = ("src",)
    typescript: int | None = None
    held_out: bool = False
    paths: Mapping[str, Sequence[str]] = field(default_factory=dict)  # as in tsconfig.json
    newest: str = "HEAD"
    version: str = ""
    fixed: str = ""
    before: Sequence[str] = ()
    after: Sequence[str] = ()

    @property
    def slug(self) -> str:
        return f"{self.kind}-{self.name.removeprefix('@').replace('/', '-')}"

    def owns(self, path: str) -> bool:
        endings = (".ts", ".tsx") if self.typescript else (".py",)
        return path.endswith(endings) and path.startswith(tuple(f"{folder}/" for folder in self.sources))


def read_subjects() -> list[Subject]:
    listed = tomllib.loads(Path(__file__).with_name("subjects.toml").read_text("utf-8"))
    return [Subject(kind, **each) for kind, subjects in listed.items() for each in subjects]


def make_project(subject: Subject, root: Path) -> None:
    """The same plain settings for all, so that no program of the subject's own is run."""
    (root / ".gitignore").write_text("node_modules\n.venv\n")
    if not subject.typescript:
        (root / "pyproject.toml").write_text('[project]\nname = "subject"\nversion = "0"\n')
        return
    options = {**_COMPILER_OPTIONS, "paths": subject.paths}
    if subject.typescript < 6:
        del options["types"]  # it takes them all unasked, and knows no "*"
    tests = ["**/*.test.*", "**/__tests__", "**/tests"]
    config = {"compilerOptions": options, "include": subject.sources, "exclude": tests}
    (root / "tsconfig.json").write_text(json.dumps(config))
    (root / "package.json").write_text('{"name": "subject", "devDependencies": {"typescript": "*"}}')
    compiler = TOOLS / f"typescript{subject.typescript}/node_modules"
    (root / "node_modules/.bin").mkdir(parents=True, exist_ok=True)
    for name in ("typescript", ".bin/tsc", ".bin/typescript-language-server"):
        if (compiler / name).exists() and not (root / "node_modules" / name).exists():
            (root / "node_modules" / name).symlink_to((compiler / name).resolve())
