"""Answers malformed and out-of-turn JSON-RPC requests with an error, where pygls would leave them waiting."""

import json
from typing import Any, Literal

from lsprotocol import types
from pygls import exceptions
from pygls.exceptions import JsonRpcException
from pygls.protocol import LanguageServerProtocol


class StrictProtocol(LanguageServerProtocol):
    _stage: Literal["new", "running", "shut down"] = "new"

    def receive(self, body: bytes) -> None:
        try:
            # Neovim sends a buffer's undecodable bytes as they are.
            data = json.loads(body.decode("utf-8", "surrogateescape"))
        except ValueError as error:
            self._refuse(None, exceptions.JsonRpcParseError(f"That is not JSON: {error}."))
            return
        if not isinstance(data, dict) or data.get("jsonrpc") != self.VERSION:
            refusal = exceptions.JsonRpcInvalidRequest("That is not a JSON-RPC 2.0 message.")
            self._refuse(data.get("id") if isinstance(data, dict) else None, refusal)
        elif out_of_turn := self._out_of_turn(data.get("method")):
            if "id" in data:
                self._refuse(data["id"], out_of_turn)
        else:
            self._dispatch(data)

    def _out_of_turn(self, method: str | None) -> JsonRpcException | None:
        if method in (None, types.EXIT):
            return None
        if self._stage == "shut down":
            return exceptions.JsonRpcInvalidRequest("The server has been shut down.")
        if self._stage == "new" and method != types.INITIALIZE:
            return exceptions.JsonRpcServerNotInitialized("The first request must be initialize.")
        if self._stage == "running" and method == types.INITIALIZE:
            return exceptions.JsonRpcInvalidRequest("The server has been initialized already.")
        return None

    def _dispatch(self, data: dict[str, Any]) -> None:
        method = data.get("method")
        try:
            message = self.structure_message(data)
        except JsonRpcException:
            refusal = exceptions.JsonRpcInvalidParams(f"The editor's {method or 'answer'} is not valid LSP.")
            if "id" not in data:
                self._server.report_server_error(refusal, JsonRpcException)
            elif method:
                self._refuse(data["id"], refusal)
            else:  # it fails the request of ours that it answers
                self._handle_response(data["id"], error=refusal.to_response_error())
            return
        if method in (types.INITIALIZE, types.SHUTDOWN):
            self._stage = "running" if method == types.INITIALIZE else "shut down"
        self.handle_message(message)

    def _refuse(self, request: int | str | None, error: JsonRpcException) -> None:
        """In a dictionary, since lsprotocol would leave out a null id."""
        fields = {"code": error.code, "message": error.message}
        self._send_data({"jsonrpc": self.VERSION, "id": request, "error": fields})
