"""A conversation with a model that the editor lends. These values are also part of the plugin protocol."""

from dataclasses import dataclass
from typing import Annotated, Literal


@dataclass(frozen=True)
class LentModel:
    """A model of the editor's that can call tools. The user names it `vscode:VENDOR/ID`."""

    vendor: str
    id: str
    window: Annotated[int, "The most input tokens, or 0 if that is unknown."]
    vision: Annotated[bool, "Both the editor and the model take images."]


@dataclass(frozen=True)
class ChatTool:
    name: str
    description: str
    schema: Annotated[str, "A JSON schema, as text."]


@dataclass(frozen=True)
class ChatCall:
    id: str
    name: str
    arguments: Annotated[str, "A JSON object, as text."]


@dataclass(frozen=True)
class ChatResult:
    call: Annotated[str, "Its id."]
    text: str


@dataclass(frozen=True)
class ChatImage:
    media_type: str
    data: Annotated[str, "In base64."]


@dataclass(frozen=True)
class ChatMessage:
    role: Literal["user", "assistant"]
    text: str
    calls: tuple[ChatCall, ...] = ()
    results: tuple[ChatResult, ...] = ()
    images: tuple[ChatImage, ...] = ()


@dataclass(frozen=True)
class Chat:
    """One request to a model of the editor's."""

    id: str
    vendor: str
    model: Annotated[str, "Its id."]
    messages: tuple[ChatMessage, ...]
    tools: tuple[ChatTool, ...]


@dataclass(frozen=True)
class ChatError:
    code: Annotated[str, "`NoPermissions`, `Blocked`, `NotFound`, or the name of any other error."]
    message: str


@dataclass(frozen=True)
class ChatReply:
    text: Annotated[str, "All of it."]
    calls: list[ChatCall]
    error: Annotated[ChatError | None, "If set, the text and the calls do not count."]
