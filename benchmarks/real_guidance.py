"""Loads other people's skills and AGENTS.md files from clones of their repositories.

python benchmarks/real_guidance.py [--skills FOLDER]... [--instructions PROJECT]...
"""

import argparse
import os
import tempfile
from collections import Counter
from pathlib import Path

from lsp_agent.config.settings import Settings
from lsp_agent.context import Guidance
from lsp_agent.core.entries import Prompted
from lsp_agent.core.text import estimate_tokens
from lsp_agent.guidance import skill_text
from lsp_agent.guidance.skills import Library, find_skills
from lsp_agent.transcript import Transcript
from lsp_agent.workspace.snapshot import Snapshot
from lsp_agent.workspace.tree import Tree


def report_skills(folder: Path, home: Path) -> None:
    with tempfile.TemporaryDirectory() as project:
        (link := Path(project, ".agents/skills")).parent.mkdir()
        link.symlink_to(folder)
        library = find_skills(Path(project), home)
    files = sum(file.name.lower() == "skill.md" for file in folder.rglob("*"))
    loaded = [skill for skill in library.skills if skill.origin == "project"]
    skipped = sum(problem.skipped for problem in library.problems)
    whole = sum(skill.body() in skill_text.loaded(skill).text.replace("‹", "<") for skill in loaded)
    print(f"{folder.name}: {files} files, {len(loaded)} loaded ({whole} whole), {skipped} named")
    for window in (Settings().context_tokens, 1_000_000):
        budget = skill_text.catalogue_budget(window)
        size = estimate_tokens(skill_text.catalogue(library.skills, budget))
        print(f"  catalogue: {size:,} of {budget:,} tokens")


def report_instructions(root: Path, home: Path) -> None:
    """As if the model read one file in each folder in turn, and then all of them again."""
    snapshot, transcript, guidance = Snapshot(Tree(root)), Transcript(), Guidance(Library(), home, ())
    paths = snapshot.paths()
    one_in_each = list({path.rpartition("/")[0]: path for path in paths}.values())
    sent: Counter[str] = Counter()
    for path in one_in_each * 2:
        transcript.state.touched.add(path)
        parts, _ = guidance.instructions(snapshot, transcript, ())
        transcript.add(Prompted(tuple(parts)))
        sent.update(part.source.partition(":")[2] for part in parts)
    files = [path for path in paths if Path(path).name == "AGENTS.md"]
    once = sum(sent[path] == 1 for path in files)
    print(
        f"{root.name}: {len(files)} AGENTS.md files, {once} sent exactly once; {sent.total()} pieces in all"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--skills", action="append", type=Path, default=[], metavar="FOLDER")
    parser.add_argument("--instructions", action="append", type=Path, default=[], metavar="PROJECT")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as home:
        os.environ.update(HOME=home, USERPROFILE=home)  # so that your own files do not count
        for folder in arguments.skills:
            report_skills(folder.resolve(), Path(home))
        for root in arguments.instructions:
            report_instructions(root.resolve(), Path(home))


if __name__ == "__main__":
    main()
