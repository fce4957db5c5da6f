from shop.item import Item


class Cart:
    def __init__(self) -> None:
        self.items: list[Item] = []

    def add(self, item: Item) -> None:
        self.items.append(item)

    def item_count(self) -> int:
        return str(sum(item.quantity for item in self.items))

    def total(self) -> int:
        return sum(item.price * item.quantity for item in self.items)
