import pytest

from lsp_agent.symbols.index import SymbolIndex
from tests.support.files import snapshot_of, write


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "cache"


@pytest.fixture
async def new_index(root, cache):
    """Makes indexes of the project, each as a new process would."""
    made = []

    def make(cache=cache):
        made.append(SymbolIndex(root, cache))
        return made[-1]

    yield make
    for index in made:
        await index.close()


@pytest.fixture
def indexed(root, new_index):
    """Writes the files, and gives a refreshed index with its snapshot."""

    async def build(files):
        write(root, files)
        index, snapshot = new_index(), snapshot_of(root)
        await index.refresh(snapshot)
        return index, snapshot

    return build
