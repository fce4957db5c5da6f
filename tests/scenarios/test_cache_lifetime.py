"""Claude's cache is kept for an hour only where that is likely to cost less."""

import json

import pytest

from tests.support.model_server import say, with_usage


@pytest.mark.parametrize(
    ("setting", "pause", "expected"),
    [
        ("auto", 60, [False, False, False]),
        ("auto", 600, [False, True, True]),
        ("auto", 7200, [False, False, False]),
        ("short", 600, [False, False, False]),
        ("long", 60, [True, True, True]),
    ],
)
async def test_the_hour_is_taken_after_a_pause_and_is_billed_at_its_price(
    agent, model, setting, pause, expected
):
    name = model.model("anthropic")
    price = {"input": 1, "output": 0, "cache_read": 0.1, "cache_write": 1.25}
    agent.settings |= {"model": name, "cache_lifetime": setting, "models": {name: {"price": price}}}
    model.script(*[with_usage(say("Yes."), cache_write=10_000, output=1)] * 3)

    session = (await agent.run("One")).session
    agent.time_shift = pause
    await agent.run("Two", session=session)
    result = await agent.run("Three", session=session)

    assert ['"ttl": "1h"' in json.dumps(request.body) for request in model.requests] == expected
    assert [charge.cost for charge in result.bill.charges] == [0.02 if long else 0.0125 for long in expected]
