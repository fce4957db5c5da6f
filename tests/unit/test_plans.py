import pytest

from lsp_agent.guidance.plans import Plan, parse_plan, with_criteria

PLAN = """\
# Café count!

## Success criteria
- [ ] It type-checks.

## Steps
1. Mend it,
   gently.
   - in place
2) Run:
```sh
# Files
- not a step
```

**Files:**
* `shop/cart.py`: the `total` method
* New: `./app/[id].tsx`, `tests/*.py`
  * docs\\cart.md (a line)
"""


@pytest.mark.parametrize("text", [PLAN, PLAN.replace("\n", "\r\n"), PLAN.replace(" ", "\xa0")])
def test_a_plan_is_read_as_people_and_models_write_it(text):
    files = ("/shop/cart.py", r"/app/\[id].tsx", "/tests/*.py", "/docs/cart.md")
    plan = parse_plan(text)
    assert plan == Plan("Café count!", ("It type-checks.",), ("Mend it, gently. - in place", "Run:"), files)
    assert plan.file_name == "café-count"


def test_each_criterion_gets_its_line():
    report = with_criteria("Done.\n- **C2:** 3 tests pass\nC9: invented", ["Fast.", "Tested"])
    assert report.endswith("- Fast: not verified\n- Tested: 3 tests pass")
    assert "invented" not in report
