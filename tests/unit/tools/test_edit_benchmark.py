from random import Random

import pytest

from benchmarks import edits
from tests.support.files import git, write

GO = 'package a\n\nfunc f() {\n\tif x {\n\t\tsay("it\'s")\n\t\tlast(%d)\n\t\tdone()\n\t}\n}\n'


@pytest.mark.slow
async def test_every_slip_in_a_hunk_of_a_history_gives_the_commits_bytes(project, tmp_path):
    git(tmp_path, "init", "-q")
    for number in range(5):
        write(tmp_path, {"a.go": (GO % number).replace("\n", "\r\n").encode()})
        git(tmp_path, "add", "a.go")
        git(tmp_path, "commit", "-qm", "Change")

    counts = await edits.measure([*edits.real_hunks(tmp_path, Random(1))], project, seed=1)

    assert {(slip, outcome) for _, slip, outcome in counts} == {
        *((slip, "correct") for slip in edits.SLIPS),
        ("placeholder", "refused"),
    }
