"""The fields beside the messages. The encoders are pure, so a vendor's address is never contacted."""

import pytest

from lsp_agent.core.messages import Request
from lsp_agent.core.models import Endpoint
from lsp_agent.providers import anthropic_messages, openai_chat, openai_responses
from tests.providers.conversation import READ, SYSTEM, prompt

ENCODERS = {"anthropic": anthropic_messages, "openai": openai_responses, "openai-chat": openai_chat}
GATEWAY = "https://gateway.example/v1"


def encode(model, base_url=None, limit=None, system=SYSTEM, text="Go", **fields):
    api = model.partition(":")[0]
    endpoint = Endpoint(model, api, base_url, "key", "THE_KEY", max_output_tokens=limit)
    return ENCODERS[api].encode(Request(model, system, (READ,), (prompt(text),), **fields), endpoint)


@pytest.mark.parametrize(
    ("name", "thinks"),
    [
        ("claude-sonnet-5-6", True),
        ("claude-opus-5", True),
        ("us.anthropic.claude-opus-4-6-v1", True),
        ("claude-haiku-4-5-20251001", False),
        ("claude-sonnet-4-20250514", False),
        ("claude-3-5-haiku-20241022", False),
        ("qwen3", False),
    ],
)
def test_adaptive_thinking_is_asked_only_of_models_that_take_it(name, thinks):
    wanted = {"type": "adaptive", "display": "summarized"} if thinks else None
    assert encode(f"anthropic:{name}").get("thinking") == wanted


@pytest.mark.parametrize(
    ("model", "asked", "sent"),
    [
        ("anthropic:claude-sonnet-5-6", None, None),
        ("anthropic:claude-sonnet-5-6", "none", "low"),
        ("anthropic:claude-sonnet-5-6", "xhigh", "xhigh"),
        ("anthropic:claude-opus-4-6", "xhigh", "high"),
        ("anthropic:claude-opus-4-5", "max", "high"),
        ("anthropic:claude-haiku-4-5", "high", None),
        ("openai:gpt-6.2-sol", None, None),
        ("openai:gpt-6.2-sol", "none", "none"),
        ("openai:gpt-6.2-sol", "max", "max"),
        ("openai:gpt-5.5", "max", "xhigh"),
        ("openai:gpt-4.1", "high", None),
        ("openai-chat:local-model", None, None),
        ("openai-chat:local-model", "minimal", "low"),
        ("openai-chat:gpt-oss-20b", "max", "high"),
    ],
)
def test_effort_becomes_the_nearest_level_that_the_model_takes(model, asked, sent):
    body = encode(model, effort=asked)
    holder = body.get("output_config") or body.get("reasoning") or {}
    assert holder.get("effort", body.get("reasoning_effort")) == sent


def test_summaries_are_asked_only_of_openais_reasoning_models():
    assert encode("openai:gpt-6.2-sol")["reasoning"] == {"summary": "auto"}
    assert not {"reasoning", "include"} & encode("openai:gpt-4.1").keys()


@pytest.mark.parametrize(
    ("model", "base_url", "field"),
    [
        ("anthropic:claude-sonnet-5-6", None, "max_tokens"),
        ("openai:gpt-6.2-sol", None, "max_output_tokens"),
        ("openai-chat:gpt-6.2-sol", GATEWAY, "max_completion_tokens"),
        ("openai-chat:local-model", GATEWAY, "max_tokens"),
    ],
)
def test_the_output_limit_goes_by_the_name_that_the_server_knows(model, base_url, field):
    assert encode(model, base_url, limit=99)[field] == 99


def test_the_cache_key_depends_on_the_fixed_prefix_and_not_on_the_session():
    def key(**fields):
        return encode("openai:gpt-6.2-sol", **fields)["prompt_cache_key"]

    assert key(text="One task") == key(text="Another") != key(system="Changed")


@pytest.mark.parametrize(
    ("model", "previous", "field", "value"),
    [
        ("anthropic:claude-sonnet-5-6", "msg_1", "diagnostics", {"previous_message_id": "msg_1"}),
        ("anthropic:claude-sonnet-5-6", None, "diagnostics", {"previous_message_id": None}),
        ("anthropic:claude-sonnet-5-6", "resp_1", "diagnostics", {"previous_message_id": None}),
        ("openai:gpt-6.2-sol", "resp_1", "prompt_cache_options", {"comparison_response_id": "resp_1"}),
        ("openai:gpt-6.2-sol", "msg_1", "prompt_cache_options", None),
        ("openai:gpt-5.5", "resp_1", "prompt_cache_options", None),
    ],
)
def test_cache_diagnostics_are_asked_of_the_vendor_alone_about_its_own_ids(model, previous, field, value):
    assert encode(model, previous_response_id=previous).get(field) == value
    assert field not in encode(model, GATEWAY, previous_response_id=previous)
