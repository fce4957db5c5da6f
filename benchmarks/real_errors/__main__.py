"""Does a fix's first request hold the definition that the fix needs, for errors that nobody seeded?

    python -m benchmarks.real_errors install FOLDER        the upgrades; needs uv, npm and the registries
    python -m benchmarks.real_errors mine FOLDER CLONES    the errors and what they need; needs Jedi
    python -m benchmarks.real_errors measure FOLDER

subjects.toml lists the projects, and needed.py has the rule. CLONES has a clone of each history, named `name`
or `owner__name`. The symbol index is empty, as at a first fix. No model is asked.
"""

import argparse
import asyncio
import json
import shutil
import sys
from collections import Counter
from collections.abc import AsyncIterator, Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from benchmarks.enough_context import SETTINGS, Result, first_request, row
from benchmarks.localisation import find_clone
from benchmarks.real_errors import history, upgrades
from benchmarks.real_errors.mining import LISTING, Error, mine, mined, opened, type_errors
from benchmarks.real_errors.oracle import oracle_for
from benchmarks.real_errors.subjects import Subject, read_subjects
from lsp_agent.config.settings import Settings
from lsp_agent.symbols.index import SymbolIndex

ERRORS_OF_A_HISTORY = 20
NO_SERVERS = Settings.model_validate(
    {"checkers": {name: {"enabled": False} for name in ("typescript", "typescript-language-server")}}
)


@dataclass(frozen=True)
class Trial(Result):
    subject: Subject
    error: Error


GROUPS: dict[str, Callable[[Trial], bool]] = {
    "Python": lambda trial: not trial.subject.typescript,
    "TypeScript 7": lambda trial: trial.subject.typescript == 7,
    "TypeScript 5": lambda trial: trial.subject.typescript == 5,
    "in the project": lambda trial: not trial.error.needed.in_a_library,
    "in a library": lambda trial: trial.error.needed.in_a_library,
    "all": lambda trial: True,
}


def install(subject: Subject, folder: Path) -> None:
    case = folder / subject.slug / subject.version
    if subject.kind == "upgrade" and not (case / "fixed").exists():
        shutil.rmtree(case, ignore_errors=True)
        upgrades.install(subject, case)


async def mine_subject(subject: Subject, folder: Path, clones: Path) -> None:
    home, count = folder / subject.slug, 0
    with oracle_for(subject) as oracle:
        if subject.kind == "upgrade":
            count = len(await mine(subject, home / subject.version, oracle))
        else:
            clone = find_clone(clones, subject.name) or sys.exit(f"There is no clone of {subject.name}.")
            shutil.rmtree(home, ignore_errors=True)
            for case in history.undone_commits(subject, clone, home, oracle):
                count += len(await mine(subject, case, oracle))
                if count >= ERRORS_OF_A_HISTORY:
                    break
    print(f"{subject.slug}: {count} errors", flush=True)


async def trials(subject: Subject, case: Path, settings: Settings) -> AsyncIterator[Trial]:
    if not (errors := mined(case)):
        return
    index = SymbolIndex(case / "after", case / "never-built")
    async with opened(case / "after", settings) as (checks, snapshot):
        found = await type_errors(checks, snapshot, sorted({error.place.split(":")[0] for error in errors}))
        for error in errors:
            target = next(each for each in found if (each.place, each.code) == (error.place, error.code))
            request = await first_request(snapshot, target, checks, index)
            holds = any(request.shows(each.path, each.lines) for each in error.needed.choices)
            if not holds:
                print(
                    f"missed {error.needed.title} ({error.needed.why}) in {case}\n  {target}", file=sys.stderr
                )
            yield Trial(holds, request.tokens, subject, error)
    await index.close()


async def measure(subjects: Sequence[Subject], folder: Path, settings: Settings) -> None:
    results: list[Trial] = []
    counts = Counter[str]()
    for subject in subjects:
        own: list[Trial] = []
        for listing in sorted((folder / subject.slug).glob(f"*/{LISTING}")):
            counts.update({key: json.loads(listing.read_bytes())[key] for key in ("new", "decided")})
            own += [trial async for trial in trials(subject, listing.parent, settings)]
        if own:
            print(row(subject.slug, own), flush=True)
        results += own
    for title, held_out in (("tuned on", False), ("held out", True)):
        for name, belongs in GROUPS.items():
            if group := [trial for trial in results if trial.subject.held_out == held_out and belongs(trial)]:
                print(row(f"{title}: {name}", group))
    definitions = {(trial.subject.slug, trial.error.needed.title) for trial in results}
    print(f"{counts['new']} new errors, {counts['decided']} with a needed definition,", end=" ")
    print(f"{len(results)} counted, for {len(definitions)} definitions")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("step", choices=("install", "mine", "measure"))
    parser.add_argument("folder", metavar="FOLDER", type=lambda name: Path(name).resolve())
    parser.add_argument("clones", metavar="CLONES", type=Path, nargs="?", default=Path())
    parser.add_argument("--only", nargs="+", default=[""], help="subjects with one of these in their names")
    parser.add_argument("--set", choices=("tuned", "held-out"), help="one of the two alone")
    parser.add_argument("--no-servers", action="store_true", help="TypeScript alone, with only its compiler")
    arguments = parser.parse_args()
    subjects = [
        subject
        for subject in read_subjects()
        if any(part in subject.slug for part in arguments.only)
        and arguments.set in (None, "held-out" if subject.held_out else "tuned")
    ]
    if arguments.step == "measure":
        if arguments.no_servers:
            subjects = [subject for subject in subjects if subject.typescript]
        asyncio.run(measure(subjects, arguments.folder, NO_SERVERS if arguments.no_servers else SETTINGS))
        return
    for subject in subjects:
        if arguments.step == "install":
            install(subject, arguments.folder)
        else:
            asyncio.run(mine_subject(subject, arguments.folder, arguments.clones))


if __name__ == "__main__":
    main()
