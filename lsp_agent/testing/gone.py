"""Finds the tests that a draft keeps from running without plainly removing them. These calls read files."""

import re
from collections.abc import Iterator

from lsp_agent.symbols.paths import is_test
from lsp_agent.testing.comparison import is_named
from lsp_agent.testing.results import Case, Reading
from lsp_agent.workspace.snapshot import Snapshot

_ASKS_FOR_REMOVAL = re.compile(r"(?i)\b(delete|remove|drop|rename|move|merge|split)\b")


def gone_tests(after: Reading, before: Reading, snapshot: Snapshot, request: str) -> Iterator[str]:
    ran = [case for case in after.cases if case.status != "skipped"]
    files_that_ran = {case.file for case in ran}
    arrived = {_title(case) for case in ran if case.id not in before.by_id}
    staying = {(case.file, _without_parameters(case)) for case in ran}
    for case in before.cases:
        now = after.by_id.get(case.id)
        if case.status == "skipped" or (now and now.status != "skipped"):
            continue
        if now:
            yield case.id
        elif not case.name or (not case.file and case.status == "failed"):
            continue  # it stood for a file that could not be loaded
        elif case.status == "failed" and is_named(case.id, request) and not _ASKS_FOR_REMOVAL.search(request):
            yield case.id  # it was to be mended
        elif _title(case) not in arrived and (case.file, _without_parameters(case)) not in staying:
            # A title may be made from data, and then goes with that data.
            is_whole_file = (
                case.file and case.file not in files_that_ran and case.file not in snapshot.draft.paths
            )
            if is_whole_file or _is_still_written(case, snapshot):
                yield case.id


def _without_parameters(case: Case) -> str:
    if case.file.endswith(".go"):
        return case.name.partition("/")[0]
    name = case.name.partition("[")[0] if case.file.endswith(".py") else case.name
    return re.sub(r" \(\d+\)$", "", name)  # the number of a twin


def _title(case: Case) -> str:
    return re.split(r"::| > ", _without_parameters(case))[-1]


def _is_still_written(case: Case, snapshot: Snapshot) -> bool:
    """Whether the draft defines a test of that title as often as the user's files do."""
    title = re.escape(_title(case))
    definition = re.compile(rf"""\b(?:def|func|fn|fun|void)\s+{title}\b|\(\s*["'`]{title}["'`]""")
    paths = [case.file] if case.file else [*filter(is_test, {*snapshot.paths(), *snapshot.draft.paths})]
    now, earlier = (
        sum(len(definition.findall(view.text(path))) for path in paths)
        for view in (snapshot, snapshot.without_draft())
    )
    return now >= max(earlier, 1)
