import json
import random

from lsp_agent.providers.body import BodyEncoder


def test_a_body_is_the_same_whatever_was_encoded_before_it():
    chance = random.Random(1)
    encoder = BodyEncoder()
    messages = []
    for _ in range(200):
        kept = messages[: chance.choice([len(messages), chance.randint(0, len(messages))])]
        messages = [*kept, *({"text": f'é"{chance.randint(0, 3)}'} for _ in range(chance.randint(0, 3)))]
        body = {"model": "m", chance.choice(["messages", "input"]): messages, "stream": True}

        assert encoder.encode(body).decode() == json.dumps(body, ensure_ascii=False, separators=(",", ":"))
