import unittest

from shop.cart import Cart
from shop.item import Item


class CartTest(unittest.TestCase):
    def test_the_total_includes_vat(self) -> None:
        cart = Cart()
        cart.add(Item("tea", price=250, quantity=2))

        self.assertEqual(cart.total(), 600)
