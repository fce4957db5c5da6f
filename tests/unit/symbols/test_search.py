import pytest

from lsp_agent.symbols.index import Symbol
from tests.support.files import SHOP, drafting

FILES = {
    **SHOP,
    "shop/order.py": "class Order:\n  def total(self): ...\n  def subtotal(): ...\ndef total_due(): ...\n",
    "shop/prose.py": "# The item_count is not used here.\ndef f(item_count): return item_count\n",
    "a/tests/test_cart.py": "def total(): ...\ndef test_count(cart): assert cart.item_count()\n",
}


@pytest.mark.parametrize(
    ("name", "exact", "expected"),
    [
        ("total", True, ["Cart.total", "Order.total", "total"]),
        ("Cart.total", True, ["Cart.total"]),
        ("Order::total", True, ["Order.total"]),
        ("shop.order.total_due", True, ["total_due"]),
        ("Item.total", True, []),
        ("tota", True, []),
        ("total", False, ["Cart.total", "Order.total", "total", "total_due", "Order.subtotal"]),
        ("order.tot", False, ["Order.total", "total_due", "Order.subtotal"]),
        ("Item.", False, ["Item", "Item.name", "Item.price", "Item.quantity"]),
        ("item_cuont", False, ["Cart.item_count"]),
    ],
)
async def test_find_gives_the_closest_names_first_and_tests_last(indexed, name, exact, expected):
    index, snapshot = await indexed(FILES)
    assert [symbol.qualified_name for symbol in index.find(snapshot, name, exact=exact)] == expected


async def test_a_symbol_says_where_it_is(indexed):
    index, snapshot = await indexed(FILES)
    expected = Symbol("shop/cart.py", "total", "Cart.total", "method", 13, "def total(self) -> int:")
    assert index.find(snapshot, "total", exact=True, limit=1) == [expected]


async def test_users_refer_to_the_name_in_code(indexed):
    index, snapshot = await indexed(FILES)
    assert index.users_of(snapshot, "Cart.item_count") == ["shop/report.py", "a/tests/test_cart.py"]
    assert index.users_of(snapshot, "item_count", limit=1) == ["shop/report.py"]
    assert index.users_of(snapshot, "price") == ["shop/cart.py"]


async def test_users_follow_the_draft(indexed):
    index, snapshot = await indexed(SHOP)
    drafted = drafting(snapshot, {"shop/report.py": "", "shop/new.py": "print(cart.item_count)\n"})
    assert index.users_of(drafted, "item_count") == ["shop/new.py"]
