"""The project and the fix that both pictures show."""

from tests.support.model_server import call, calls, say, with_usage

PROJECT = {
    "pyproject.toml": '[project]\nname = "shop"\n',
    "AGENTS.md": "Money is in whole cents.\n",
    "shop/__init__.py": "",
    "shop/coupons.py": """\
from dataclasses import dataclass


@dataclass(frozen=True)
class Coupon:
    percent: int


def find_coupon(code: str) -> Coupon | None:
    return {"SPRING": Coupon(10)}.get(code)
""",
    "shop/cart.py": '''\
from dataclasses import dataclass, field

from shop.coupons import find_coupon


@dataclass
class Cart:
    prices: list[int] = field(default_factory=list)

    def subtotal(self) -> int:
        return sum(self.prices)

    def discount(self, code: str) -> int:
        """In cents."""
        coupon = find_coupon(code)
        return self.subtotal() * coupon.percent / 100

    def total(self, code: str) -> int:
        return self.subtotal() - self.discount(code)
''',
}
BROKEN = "return self.subtotal() * coupon.percent / 100"
_GUARDED = f"if coupon is None:\n            return 0\n        {BROKEN}"
FIX = (
    with_usage(
        calls(
            say("`find_coupon` gives `None` for an unknown code."),
            call("edit", edits=[{"path": "shop/cart.py", "old": BROKEN, "new": _GUARDED}]),
        ),
        input=3,
        cache_write=2900,
        output=140,
    ),
    with_usage(
        call(
            "edit",
            edits=[{"path": "shop/cart.py", "old": "/ 100", "new": "// 100"}],
            done="An unknown code now gives **no discount**, and the result stays in whole cents.",
        ),
        input=3,
        cache_read=2900,
        cache_write=260,
        output=90,
    ),
)
