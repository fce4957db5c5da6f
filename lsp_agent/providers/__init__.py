"""Models behind one protocol. Vendor types and wire formats stop here.

Each API has a pure encoder and a decoder of its events; one thin transport serves them all. The same
request gives the same bytes. Nothing here retries, prints, or knows of sessions, and importing the
package imports no SDK.
"""

import asyncio

from lsp_agent.core.models import Endpoint
from lsp_agent.providers.provider import Provider

__all__ = ["Provider", "connect"]

# A local server sends nothing while it reads a long prompt, which can take minutes.
STALL_SECONDS = 600.0


async def connect(endpoint: Endpoint, *, stall_seconds: float = STALL_SECONDS) -> Provider:
    """Load the endpoint's SDK and prices in a thread. Nothing is sent until the first attempt.

    Raises `UserError` for a proxy or certificates that cannot be used.
    """
    return await asyncio.to_thread(Provider, endpoint, stall_seconds)
