"""JSON out and JSON events in, through a vendor's SDK.

The SDK supplies headers, proxies and event framing. Its typed events and stream helpers are passed
over: they repair truncated tool arguments silently, and build their classes on the event loop.
"""

import asyncio
import importlib
import os
from collections.abc import AsyncGenerator
from typing import Any

from lsp_agent.config.network import route_to
from lsp_agent.core.errors import UserError
from lsp_agent.core.messages import Fault, Json
from lsp_agent.core.models import Endpoint
from lsp_agent.providers import faults, hosts
from lsp_agent.providers.body import BodyEncoder
from lsp_agent.providers.faults import FaultError
from lsp_agent.providers.lazy_sdk import import_sdk

_JSON = {"Content-Type": "application/json"}
_CONNECT_SECONDS = 10.0
_END = object()
# Given no key at all, an SDK looks for one in the environment and on disk. This one is never sent.
_NO_KEY = "none"
_UNUSABLE_CERTIFICATES = "The certificates that SSL_CERT_FILE or SSL_CERT_DIR names cannot be read."
_UNUSABLE_PROXY = (
    "The proxy in ALL_PROXY, HTTPS_PROXY or HTTP_PROXY cannot be used. "
    "Give an http://, https:// or socks5:// address."
)


class Transport:
    def __init__(self, endpoint: Endpoint, stall_seconds: float) -> None:
        self._endpoint = endpoint
        self._stall_seconds = stall_seconds
        self._has_answered = False
        self._encoder = BodyEncoder()
        # The two SDKs have the same shape, and no base class in common.
        self._sdk: Any = import_sdk("anthropic" if endpoint.api == "anthropic" else "openai")
        url = hosts.base_url(endpoint)
        try:
            http_client = self._sdk.DefaultAsyncHttpxClient(**route_to(url))
        except (OSError, ValueError, importlib.import_module("httpx2").InvalidURL) as error:
            # The library's own words may quote a proxy's password.
            raise UserError(
                _UNUSABLE_CERTIFICATES if isinstance(error, OSError) else _UNUSABLE_PROXY
            ) from error
        options = {
            "http_client": http_client,
            "api_key": endpoint.api_key or _NO_KEY,
            "base_url": url,
            "max_retries": 0,
            # llama.cpp drops a connection after a stream, unannounced. Without TLS a new one costs little.
            "default_headers": {"Connection": "close"} if url.startswith("http:") else {},
            "timeout": self._sdk.Timeout(stall_seconds, connect=_CONNECT_SECONDS),
        }
        if endpoint.api == "anthropic":
            self._client = self._sdk.AsyncAnthropic(**options, open_telemetry=False)
        else:
            self._client = self._sdk.AsyncOpenAI(**options)
        _load_network_stack()

    async def stream(self, path: str, body: Json) -> AsyncGenerator[Json, None]:
        """The events of one response. Raises `FaultError` when the server or the network fails."""
        try:
            events = await self._client.post(
                path,
                content=self._encoder.encode(body),
                options={
                    "headers": self._withheld() | _JSON | self._key_headers() | self._beta_headers(body)
                },
                cast_to=object,
                stream=True,
                stream_cls=self._sdk.AsyncStream[object],
            )
            self._has_answered = True
            async with events:
                silent = True
                while (event := await self._next(events)) is not _END:
                    silent = False
                    yield event
        except TimeoutError as error:
            raise FaultError(self._stalled()) from error
        except self._sdk.APIConnectionError as error:
            raise FaultError(self._connection_fault(error)) from error
        except self._sdk.APIStatusError as error:
            fault = faults.classify(self._endpoint, error.body, error.status_code, error.response.headers)
            raise FaultError(fault) from error
        except self._sdk.APIError as error:
            raise FaultError(faults.classify(self._endpoint, error.body)) from error
        except ValueError as error:
            raise FaultError(faults.UNREADABLE) from error
        if silent and "event-stream" not in events.response.headers.get("content-type", ""):
            where = hosts.address(self._endpoint)
            raise FaultError(Fault("setup", f"{where} did not answer as a model server. Check the address."))

    async def get(self, path: str) -> object:
        """Raises `FaultError`."""
        options = {"headers": self._withheld() | self._key_headers(), "timeout": _CONNECT_SECONDS}
        try:
            return await self._client.get(path, cast_to=object, options=options)
        except self._sdk.APIConnectionError as error:
            raise FaultError(self._connection_fault(error)) from error
        except self._sdk.APIStatusError as error:
            raise FaultError(faults.classify(self._endpoint, error.body, error.status_code)) from error
        except ValueError as error:
            raise FaultError(faults.UNREADABLE) from error

    async def close(self) -> None:
        await self._client.close()

    async def _next(self, events: Any) -> Any:
        """The SDK's timeout counts bytes, and a gateway's pings would keep a dead stream open for ever."""
        async with asyncio.timeout(self._stall_seconds):
            return await anext(events, _END)

    def _stalled(self) -> Fault:
        where = hosts.address(self._endpoint)
        return Fault("retryable", f"{where} sent nothing for {self._stall_seconds:g} seconds.")

    def _withheld(self) -> dict[str, object]:
        """Headers that the SDK takes from the environment are for its own provider, and may hold a secret."""
        if self._endpoint.provider == self._endpoint.api:
            return {}
        lines = os.environ.get(f"{self._sdk.__name__.upper()}_CUSTOM_HEADERS", "").splitlines()
        names = [line.partition(":")[0].strip() for line in lines]
        return dict.fromkeys([*names, "OpenAI-Organization", "OpenAI-Project"], self._sdk.Omit())

    def _key_headers(self) -> dict[str, object]:
        """Set on each request, where they win over any that the SDK took from the environment."""
        key = self._endpoint.api_key
        omitted = self._sdk.Omit()
        # Servers that imitate Anthropic's API often know only its older header. Bedrock refuses the pair.
        is_known = hosts.is_vendor(self._endpoint) or hosts.is_bedrock(self._endpoint)
        imitation = self._endpoint.api == "anthropic" and not is_known
        is_a_token = self._endpoint.key_variable == "ANTHROPIC_AUTH_TOKEN"
        workspace = (
            self._endpoint.provider == "anthropic" and os.environ.get("ANTHROPIC_WORKSPACE_ID", "").strip()
        )
        return {
            "Authorization": f"Bearer {key}" if key else omitted,
            "X-Api-Key": key if key and imitation and not is_a_token else omitted,
            **({"anthropic-workspace-id": workspace} if workspace else {}),
        }

    def _beta_headers(self, body: Json) -> dict[str, object]:
        is_beta = self._endpoint.api == "anthropic" and "context_management" in body
        return {"anthropic-beta": "context-management-2025-06-27"} if is_beta else {}

    def _connection_fault(self, error: Exception) -> Fault:
        where = hosts.address(self._endpoint)
        cause = error.__cause__
        if type(cause).__name__ in ("ConnectError", "ConnectTimeout", "ProxyError"):
            # An address that has never answered is more likely wrong than down for a moment.
            known_good = self._has_answered or hosts.is_vendor(self._endpoint)
            reason = str(cause) or "timed out"
            return Fault("retryable" if known_good else "setup", f"Could not reach {where}: {reason}")
        if isinstance(error, self._sdk.APITimeoutError):
            return self._stalled()
        return Fault("retryable", f"The connection to {where} broke.")


def _load_network_stack() -> None:
    """Import now what the SDKs' HTTP client would import on the event loop, in the first request."""
    import anyio

    anyio.run(anyio.sleep, 0)
    "localhost".encode("idna")
