import json
from dataclasses import dataclass, field

from shop.item import Item


@dataclass
class Cart:
    items: list[Item] = field(default_factory=list)

    def add(self, item: Item) -> None:
        self.items.append(item)

    def total(self) -> int:
        return cents_with_vat(sum(item.price * item.quantity for item in self.items))
