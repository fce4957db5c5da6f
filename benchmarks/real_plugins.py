"""Do the agents and commands of a plugin marketplace load?

python benchmarks/real_plugins.py CHECKOUT
"""

import os
import shutil
import sys
import tempfile
from collections import Counter
from pathlib import Path

from lsp_agent.config.home import PLUGINS
from lsp_agent.config.settings import Settings
from lsp_agent.extensions import find_extensions
from lsp_agent.guidance.sub_agents import find_sub_agents


def main(checkout: Path) -> None:
    counts: Counter[str] = Counter()
    for manifest in sorted(checkout.glob("plugins/*/.claude-plugin")):
        with tempfile.TemporaryDirectory() as scratch:
            os.environ["HOME"] = os.environ["USERPROFILE"] = scratch
            home, plugin = Path(scratch), manifest.parent
            shutil.copytree(plugin, home / PLUGINS / plugin.name)
            found = find_extensions(home, home, Settings(), trusted=())
            agents, problems = find_sub_agents(home, home)
        counts.update(
            {
                "plugins": 1,
                "agent files": len([*plugin.glob("agents/**/*.md")]),
                "agents loaded": sum(not agent.is_built_in for agent in agents.values()),
                "command files": len([*plugin.glob("commands/**/*.md")]),
                "commands loaded": sum(":" in name for name in found.commands),
                "hooks loaded": len(found.hooks),
            }
        )
        for problem in (*found.problems, *problems):
            print(problem)
    print(dict(counts))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
