"""Which of a request's images can go to an endpoint, and how each API takes one."""

from dataclasses import replace

from lsp_agent.core.messages import Image, Json, Request, images_in
from lsp_agent.core.models import Endpoint

_ANTHROPIC_CHARACTERS = 5 * 2**20  # of base64
_ANTHROPIC_PIXELS = 8000
LEFT_OUT = "[An image was left out here. You cannot see it, so tell the user if you need it.]"


def sendable_images(request: Request, endpoint: Endpoint, refusal: str) -> tuple[Request, str]:
    """The request without the images that cannot be sent, and what the user must be told of them."""
    if refusal and request.images:
        warning = f"{endpoint.id} did not take the image, so it was left out. Its server said: {refusal}"
        return replace(request, images={}), warning
    if endpoint.api != "anthropic" or not request.images:
        return request, ""
    too_large = {
        image.id: image
        for image in images_in(request.messages)
        if len(request.images.get(image.id, "")) > _ANTHROPIC_CHARACTERS
        or max(image.width, image.height) > _ANTHROPIC_PIXELS
    }
    if not too_large:
        return request, ""
    kept = {name: data for name, data in request.images.items() if name not in too_large}
    names = ", ".join(image.name for image in too_large.values())
    limits = f"3.75 MB and {_ANTHROPIC_PIXELS:,} pixels a side"
    warning = f"{names} is left out: {endpoint.id} takes images of up to {limits}."
    return replace(request, images=kept), warning


def for_messages(image: Image, request: Request) -> Json:
    if image.id not in request.images:
        return {"type": "text", "text": LEFT_OUT}
    source = {"type": "base64", "media_type": image.media_type, "data": request.images[image.id]}
    return {"type": "image", "source": source}


def for_responses(image: Image, request: Request) -> Json:
    if image.id not in request.images:
        return {"type": "input_text", "text": LEFT_OUT}
    return {"type": "input_image", "detail": "auto", "image_url": image.url(request.images[image.id])}


def for_chat(text: str, images: list[Image], request: Request) -> str | list[Json]:
    """A server that takes no images may take no list either."""
    sent = [image.url(request.images[image.id]) for image in images if image.id in request.images]
    text = "\n\n".join([text, *[LEFT_OUT] * (len(images) - len(sent))])
    parts = [{"type": "image_url", "image_url": {"url": url}} for url in sent]
    return [{"type": "text", "text": text}, *parts] if parts else text
