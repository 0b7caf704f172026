"""A second reading of cart prompts, from their words and the shop's `products.json` alone.

It imports nothing from the product and never sees a task's checks, so where it agrees with the verifier,
the prompt says what the checks mean. Words that it does not know fail the test.
"""

import itertools
import re
from dataclasses import dataclass

AMOUNT = r"[$£€]([\d,]+\.\d\d)"
UNDERSTOOD = (
    r"Prices are what the shop charges now, in [A-Z]{3}, before shipping\.",
    r"Product names are exact, and any option that is not named is your choice\.",
    r"Put nothing else in the cart, though a free gift that the shop adds by itself may stay\.",
    r"Do not check out\.",
)


@dataclass(eq=False)
class Item:
    id: int
    title: str
    category: str
    options: dict
    price: int
    available: bool


def stock_of(products):
    return [
        Item(
            variant["id"],
            product["title"],
            product["product_type"],
            {option["name"]: variant[f"option{option['position']}"] for option in product["options"]},
            hundredths(variant["price"]),
            variant["available"],
        )
        for product in products
        for variant in product["variants"]
    ]


def hundredths(text):
    return int(re.sub(r"\D", "", text))


class Words:
    def __init__(self, text):
        self.left = text

    def take(self, pattern):
        if found := re.search(pattern, self.left):
            self.left = self.left.replace(found[0], "", 1)
        return found

    def finish(self):
        assert not self.left.strip(), f"not understood: {self.left!r}"


class Wish:
    def __init__(self, text, stock):
        words = Words(text)
        self.count = int(words.take(r"^- (\d+)")[1])
        self.or_more = bool(words.take("^ or more"))
        self.differ_in = (
            (lambda item: item.title) if words.take("^ different products, one of each,") else None
        )
        if named := words.take(r'^ of "([^"]+)"'):
            items = [item for item in stock if item.title == named[1]]
        else:
            category = words.take(r'^(?: items?)? from the "([^"]+)" category')[1]
            items = [item for item in stock if item.category == category]
        items = [item for item in items if item.available]
        while option := words.take(r'^(?:, in| and) (\w+) "([^"]+)"'):
            items = [item for item in items if item.options.get(option[1]) == option[2]]
        if ranked := words.take(r", in the first (\w+) of these that is in stock(?: that way)?: (.*)"):
            groups = (
                [i for i in items if i.options[ranked[1]] == v] for v in re.findall('"(.*?)"', ranked[2])
            )
            items = next(filter(None, groups))
        if varied := words.take(r', each in a different (\w+), and none in "([^"]+)"'):
            items = [item for item in items if item.options[varied[1]] != varied[2]]
            self.differ_in = lambda item: item.options[varied[1]]
        if band := words.take(f", each priced from {AMOUNT} to {AMOUNT} inclusive"):
            items = [item for item in items if hundredths(band[1]) <= item.price <= hundredths(band[2])]
        if words.take(", at the lowest price at which such an item is in stock"):
            items = [item for item in items if item.price == min(other.price for other in items)]
        words.finish()
        self.items = items

    def is_met_by(self, units):
        enough = len(units) >= self.count if self.or_more else len(units) == self.count
        return enough and (not self.differ_in or len(set(map(self.differ_in, units))) == len(units))

    def ways(self, rng):
        items = rng.sample(self.items, len(self.items))
        for count in range(self.count, 21 if self.or_more else self.count + 1):
            yield from filter(self.is_met_by, itertools.combinations_with_replacement(items, count))


class Request:
    def __init__(self, prompt, stock):
        _opening, *wishes, closing = prompt.splitlines()
        self.wishes = [Wish(wish, stock) for wish in wishes]
        words = Words(closing)
        self.same = words.take(r"All of them must be in the same (\w+)\.")
        self.exactly = words.take(rf"The total must be exactly {AMOUNT}\.")
        self.at_most = words.take(rf"The total must be at most {AMOUNT}\.")
        for sentence in UNDERSTOOD:
            words.take(sentence)
        words.finish()

    def is_met_by(self, units):
        """`units` has an item once for each one in the cart."""
        total = sum(unit.price for unit in units)
        if self.exactly and total != hundredths(self.exactly[1]):
            return False
        if self.at_most and total > hundredths(self.at_most[1]):
            return False
        if self.same and len({unit.options.get(self.same[1], object()) for unit in units}) != 1:
            return False
        shares = [[unit for unit in units if unit in wish.items] for wish in self.wishes]
        # An item that served two wishes would leave it open how many to buy.
        return sum(map(len, shares)) == len(units) and all(map(Wish.is_met_by, self.wishes, shares))

    def attempts(self, rng):
        """Carts that meet each wish, whether or not they meet the conditions on the whole."""
        ways = [list(wish.ways(rng)) for wish in self.wishes]
        # Cheapest first, or a tight budget would take long to meet.
        if self.at_most:
            ways = [sorted(its, key=lambda units: sum(unit.price for unit in units)) for its in ways]
        return ([unit for units in choice for unit in units] for choice in itertools.product(*ways))
