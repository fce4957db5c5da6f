"""A repository with a backend and a frontend, each with one error, and an environment outside it."""

import shutil
import venv
from dataclasses import dataclass

from lsp_agent.project.environments import interpreter, site_packages
from tests.support.environment import download, program
from tests.support.files import git, write
from tests.support.scenario import edit


@dataclass(frozen=True)
class Fault:
    path: str
    wrong: str
    right: str

    def fix(self):
        return edit(self.path, self.wrong, self.right, "Mended.")

    def is_mended(self, root):
        return self.right in (root / self.path).read_text()


# Only a checker that uses the environment sees this error. To any other, the import is unresolved.
BACKEND = Fault("backend/app/price.py", "rate(978)", 'rate("978")')
FRONTEND = Fault("frontend/src/name.ts", 'slice(0, "2")', "slice(0, 2)")
FILES = {
    ".gitignore": "node_modules\n",
    "package.json": '{"workspaces": ["frontend"]}',
    "backend/pyproject.toml": '[project]\nname = "app"\n',
    BACKEND.path: f"from rates import rate\n\nprice = {BACKEND.wrong}\n",
    "frontend/package.json": '{"name": "frontend"}',
    "frontend/tsconfig.json": '{"compilerOptions": {"strict": true, "lib": ["es5"]}, "include": ["src"]}',
    FRONTEND.path: f"export const short = (name: string) => name.{FRONTEND.wrong};\n",
}


def lay_out(root):
    """TypeScript is hoisted to the root. It runs in the sandbox, so the project needs no trust."""
    program("bwrap")
    write(root, FILES)
    git(root, "init")
    shutil.copytree(download("typescript5/node_modules/typescript"), root / "node_modules/typescript")
    (root / "node_modules/.bin").mkdir()
    (root / "node_modules/.bin/tsc").symlink_to("../typescript/bin/tsc")


def make_environment(folder):
    """Gives the interpreter of a new environment that has the backend's dependency."""
    venv.create(folder, symlinks=True)
    write(site_packages(folder)[0], {"rates.py": "def rate(code: str) -> int:\n    return len(code)\n"})
    return interpreter(folder)
