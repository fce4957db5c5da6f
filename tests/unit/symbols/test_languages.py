"""One small file in each language: what it defines, imports and uses."""

from textwrap import dedent
from typing import NamedTuple

import pytest

from lsp_agent.core.text import PositionMapper
from lsp_agent.symbols.languages import LANGUAGES, language_of
from lsp_agent.symbols.outline import definitions, imports, references


class Sample(NamedTuple):
    text: str
    defines: str  # kind and qualified name
    imports: list[str]
    uses: str  # besides `price` and `tax`. `item` and `sum` are always locals.


TYPESCRIPT = Sample(
    """
    import { tax } from "./tax";
    export const LIMIT = 3;
    export interface Priced { price: number; cost(): number }
    export type Id = string;
    enum Size { Small, Large = 2 }
    export class Cart extends Base {
      items: Item[] = [];
      total(item: Item): number { const sum = item.price; return tax(sum); }
    }
    export const empty = () => new Cart();
    namespace Shop { export function open() {} }
    """,
    "constant LIMIT, interface Priced, field Priced.price, method Priced.cost, type Id, enum Size, "
    "constant Size.Small, constant Size.Large, class Cart, field Cart.items, method Cart.total, "
    "function empty, module Shop, function Shop.open",
    ['import { tax } from "./tax";'],
    "Base Item Cart",
)
SAMPLES = {
    "a.py": Sample(
        """
        from shop import tax
        LIMIT = 3
        class Cart(Base):
            items: list[Item]
            def total(self, item):
                sum = item.price
                def rounded(): ...
                return tax(sum, item=LIMIT)
        """,
        "constant LIMIT, class Cart, field Cart.items, method Cart.total, function Cart.total.rounded",
        ["from shop import tax"],
        "Base Item LIMIT",
    ),
    "a.ts": TYPESCRIPT,
    "a.tsx": TYPESCRIPT._replace(
        text=f"{TYPESCRIPT.text}const View = ({{ item }}: Props) => <Row of={{item}} />;",
        defines=f"{TYPESCRIPT.defines}, function View",
        uses="Props Row",
    ),
    "a.js": Sample(
        """
        import tax from "./tax";
        const fs = require("fs");
        let count = 0;
        class Cart extends Base {
          items = [];
          total(item) { const sum = item.price; return tax(sum); }
        }
        exports.clear = function () {};
        function* each() {}
        register({ open: function () {}, close() {} });
        """,
        "constant fs, variable count, class Cart, field Cart.items, method Cart.total, "
        "method exports.clear, function each, method open, method close",
        ['import tax from "./tax";', 'const fs = require("fs");'],
        "Base",
    ),
    "a.go": Sample(
        """
        package shop
        import "fmt"
        const Limit = 3
        var a, b int
        type Cart[T any] struct { items []Item }
        type Priced interface { Cost() int }
        func (c *Cart[T]) Total(item Item) int { var sum = item.price; return tax(sum) }
        func Empty() {}
        """,
        "constant Limit, variable a, variable b, struct Cart, field Cart.items, interface Priced, "
        "method Priced.Cost, method Cart.Total, function Empty",
        ['import "fmt"'],
        "Item Cart",
    ),
    "a.rs": Sample(
        """
        use crate::tax;
        const LIMIT: u32 = 3;
        pub struct Cart<T> { items: Vec<T> }
        enum Size { Small }
        trait Priced { fn cost(&self) -> u32; }
        impl<T> Cart<T> {
            pub fn total(&self, item: Item) -> u32 { let sum = item.price; tax(sum) }
        }
        mod shop { fn open() {} }
        macro_rules! twice { () => {} }
        """,
        "constant LIMIT, struct Cart, field Cart.items, enum Size, constant Size.Small, trait Priced, "
        "method Priced.cost, impl Cart, method Cart.total, module shop, function shop.open, macro twice",
        ["use crate::tax;"],
        "Item Cart Vec",
    ),
    "A.java": Sample(
        """
        import java.util.List;
        class Cart extends Base {
            private List<Item> items;
            Cart() {}
            @Override int total(Item item) { int sum = item.price; return tax(sum); }
            enum Size { SMALL }
        }
        interface Priced { int cost(); }
        record Line(int count) {}
        """,
        "class Cart, field Cart.items, method Cart.Cart, method Cart.total, enum Cart.Size, "
        "constant Cart.Size.SMALL, interface Priced, method Priced.cost, class Line, field Line.count",
        ["import java.util.List;"],
        "Base Item List",
    ),
    "a.c": Sample(
        """
        #include "tax.h"
        #define LIMIT 3
        typedef struct { int count; void (*free)(void); } Line;
        struct cart { Item *items; };
        enum size { SMALL };
        static int opened = 0;
        int empty(void);
        char **total(Item *item) { int sum = item->price; return tax(sum); }
        """,
        "constant LIMIT, type Line, field Line.count, field Line.free, struct cart, field cart.items, "
        "enum size, constant size.SMALL, variable opened, function empty, function total",
        ['#include "tax.h"'],
        "Item",
    ),
    "a.cpp": Sample(
        """
        #include <vector>
        namespace shop {
        template <typename T> class Cart : public Base {
          ~Cart();
          int &total(Item &item);
          std::vector<T> items;
        };
        using Id = int;
        }
        int &shop::Cart<int>::total(Item &item) { Sum sum(item); return tax(item.price); }
        """,
        "module shop, class shop.Cart, method shop.Cart.~Cart, method shop.Cart.total, "
        "field shop.Cart.items, type shop.Id, method shop.Cart.total",
        ["#include <vector>"],
        "Base Item",
    ),
    "A.cs": Sample(
        """
        using System;
        namespace Shop {
            class Cart : Base {
                private Item[] items;
                public int Count { get; }
                [Pure] int Total(Item item) { var sum = item.price; return tax(sum); }
            }
            interface IPriced { int Cost(); }
            enum Size { Small }
        }
        """,
        "module Shop, class Shop.Cart, field Shop.Cart.items, field Shop.Cart.Count, method Shop.Cart.Total, "
        "interface Shop.IPriced, method Shop.IPriced.Cost, enum Shop.Size, constant Shop.Size.Small",
        ["using System;"],
        "Base Item Pure",
    ),
    "a.rb": Sample(
        """
        require "tax"
        module Shop
          LIMIT = 3
          class Cart < Base
            attr_reader :items
            def self.empty; end
            def total(item)
              sum = item.price
              tax(sum)
            end
          end
        end
        """,
        "module Shop, constant Shop.LIMIT, class Shop.Cart, field Shop.Cart.items, method Shop.Cart.empty, "
        "method Shop.Cart.total",
        ['require "tax"'],
        "Base",
    ),
    "a.php": Sample(
        """
        <?php
        use Shop\\Item;
        const LIMIT = 3;
        class Cart extends Base {
            private array $items = [];
            public function total(Item $item): int { $sum = $item->price; return tax($sum); }
        }
        trait Priced {}
        function clear() {}
        """,
        "constant LIMIT, class Cart, field Cart.items, method Cart.total, trait Priced, function clear",
        ["use Shop\\Item;"],
        "Base Item",
    ),
    "a.lua": Sample(
        """
        local tax = require("tax")
        local Cart = {}
        Cart.limit = 3
        function Cart:total(item)
          local sum = item.price
          return tax(sum)
        end
        Cart.clear = function() end
        local function empty() end
        """,
        "variable tax, variable Cart, field Cart.limit, method Cart.total, method Cart.clear, function empty",
        ['local tax = require("tax")'],
        "Cart",
    ),
    "a.sh": Sample(
        """
        source ./tax.sh
        LIMIT=3
        export shop=open
        total() {
          local sum="$price"
          for item in "$@"; do tax "$item" "$sum" "$LIMIT"; done
        }
        """,
        "constant LIMIT, variable shop, function total",
        ["source ./tax.sh"],
        "LIMIT",
    ),
}
each_sample = pytest.mark.parametrize(("path", "sample"), SAMPLES.items(), ids=list(SAMPLES))


def test_every_language_has_a_sample():
    assert set(map(language_of, SAMPLES)) == set(LANGUAGES)


@each_sample
def test_definitions_are_found_in_order_without_locals(path, sample):
    found = definitions(path, dedent(sample.text))
    assert ", ".join(f"{d.kind} {d.qualified_name}" for d in found) == sample.defines


@each_sample
def test_imports_are_whole_statements(path, sample):
    mapper = PositionMapper(text := dedent(sample.text))
    found = [text[mapper.offset(span.start) : mapper.offset(span.end)] for span in imports(path, text)]
    assert [statement.strip() for statement in found] == sample.imports


@each_sample
def test_references_leave_out_locals_and_the_names_of_definitions(path, sample):
    used = {reference.name for reference in references(path, dedent(sample.text))}
    assert used >= {"price", "tax", *sample.uses.split()}
    assert not used & {"item", "sum", "total", "Total"}


@each_sample
def test_a_file_that_is_cut_anywhere_still_gives_consistent_answers(path, sample):
    whole = dedent(sample.text)
    for text in (whole[:end] for end in range(0, len(whole), 3)):
        lines = text.split("\n")
        for found in definitions(path, text):
            assert found.range.start <= found.name_position <= found.range.end
            assert found.name_line in found.header
        for use in references(path, text):
            assert lines[use.position.line].startswith(use.name, use.position.column)
