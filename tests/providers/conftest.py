import pytest

from lsp_agent.providers import connect
from tests.providers.conversation import Conversation, endpoint_at
from tests.support.model_server import APIS, ModelServer


@pytest.fixture(params=APIS)
def api(request):
    return request.param


@pytest.fixture
def server():
    with ModelServer() as server:
        yield server
    assert server.violations == []
    assert server.unused == []


@pytest.fixture
async def open_provider():
    providers = []

    async def open_provider(endpoint, **options):
        providers.append(await connect(endpoint, **options))
        return providers[-1]

    yield open_provider
    for provider in providers:
        await provider.close()


@pytest.fixture
def converse(server, open_provider):
    """Starts a conversation through a real adapter. Keywords replace fields of the endpoint."""

    async def converse(api, **fields):
        endpoint = endpoint_at(server, api, **fields)
        return Conversation(await open_provider(endpoint), endpoint.id)

    return converse


@pytest.fixture
async def chat(converse, api):
    return await converse(api)
