from shop.cart import Cart


def half_full(cart: Cart) -> bool:
    return cart.item_count() > 5
