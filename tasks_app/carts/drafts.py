"""A task being written. Each call adds a check together with the words that ask for it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from tasks_app.carts.catalogue import Product, Variant
from verifiers.cart.checks import CartCheck, Distinct, Line, NoExtras, SharedOption, Total
from verifiers.cart.money import money
from verifiers.cart.verifier import CartVerifier

CLOSING = (
    "Product names are exact, and any option that is not named is your choice. "
    "Put nothing else in the cart, though a free gift that the shop adds by itself may stay. "
    "Do not check out."
)


class Pick(NamedTuple):
    product: Product
    variant: Variant
    quantity: int = 1

    @property
    def price(self) -> int:
        return self.variant.price * self.quantity


@dataclass
class Draft:
    currency: str
    opening: str
    witness: list[Pick] = field(default_factory=list)
    """One cart that should pass."""
    checks: list[CartCheck] = field(default_factory=list)
    wishes: list[str] = field(default_factory=list)
    conditions: list[str] = field(default_factory=list)

    @property
    def verifier(self) -> CartVerifier:
        return CartVerifier(currency=self.currency, checks=[*self.checks, NoExtras()])

    @property
    def prompt(self) -> str:
        closing = [*self.conditions, CLOSING]
        if self.verifier.uses_money:
            closing.insert(-1, f"Prices are what the shop charges now, in {self.currency}, before shipping.")
        return "\n".join([self.opening, *(f"- {wish}" for wish in self.wishes), " ".join(closing)])

    def product(
        self, product: Product, quantity: int, options: Mapping[str, str], *, or_more: bool = False
    ) -> None:
        words = f'{quantity}{" or more" * or_more} of "{product.title}"'
        self._want(words, options, products=[product.title], quantity=quantity, or_more=or_more)

    def first_in_stock(self, pick: Pick, option: str, preferences: Sequence[str]) -> None:
        """`pick` has the first of `preferences` that is in stock."""
        chosen = pick.variant.options[option]
        others = {name: value for name, value in pick.variant.options.items() if name != option}
        sold_out = list(preferences[: preferences.index(chosen)])
        self.checks.append(
            Line(
                products=[pick.product.title],
                options=_listed(pick.variant.options),
                quantity=pick.quantity,
                instead_of={option: sold_out} if sold_out else {},
            )
        )
        order = ", ".join(f'"{value}"' for value in preferences)
        self.wishes.append(
            f'{pick.quantity} of "{pick.product.title}"{_having(others)}, '
            f"in the first {option} of these that is in stock{' that way' * bool(others)}: {order}"
        )

    def assortment(
        self, product: Product, count: int, options: Mapping[str, str], option: str, but: str
    ) -> None:
        tail = f', each in a different {option}, and none in "{but}"'
        scope = [product.title]
        self._want(
            f'{count} of "{product.title}"',
            options,
            tail,
            products=scope,
            quantity=count,
            without={option: [but]},
        )
        self.checks.append(Distinct(products=scope, count=count, option=option))

    def category(
        self, name: str, count: int, options: Mapping[str, str], band: tuple[int, int] | None = None
    ) -> None:
        """`count` different products, one of each. `band` holds the lowest and the highest price of one."""
        what = f"{count} different products, one of each," if count > 1 else "1 item"
        low, high = band or (None, None)
        tail = (
            f", each priced from {self._money(band[0])} to {self._money(band[1])} inclusive" if band else ""
        )
        words = f'{what} from the "{name}" category'
        self._want(words, options, tail, product_types=[name], quantity=count, min_price=low, max_price=high)
        if count > 1:
            self.checks.append(Distinct(product_types=[name], count=count))

    def cheapest(self, pick: Pick, options: Mapping[str, str]) -> None:
        name = pick.product.type
        self._want(
            f'{pick.quantity} item{"s" * (pick.quantity > 1)} from the "{name}" category',
            options,
            ", at the lowest price at which such an item is in stock",
            product_types=[name],
            quantity=pick.quantity,
            max_price=pick.variant.price,
            cheapest=True,
        )

    def same(self, option: str) -> None:
        self.checks.append(SharedOption(option=option))
        self.conditions.append(f"All of them must be in the same {option}.")

    def exact_total(self, total: int) -> None:
        self.checks.append(Total(at_least=total, at_most=total))
        self.conditions.append(f"The total must be exactly {self._money(total)}.")

    def budget(self, limit: int) -> None:
        self.checks.append(Total(at_most=limit))
        self.conditions.append(f"The total must be at most {self._money(limit)}.")

    def _want(self, words: str, options: Mapping[str, str], tail: str = "", **line: Any) -> None:
        self.checks.append(Line(options=_listed(options), **line))
        self.wishes.append(f"{words}{_having(options)}{tail}")

    def _money(self, amount: int) -> str:
        return money(amount, self.currency)


def _listed(options: Mapping[str, str]) -> dict[str, list[str]]:
    return {name: [value] for name, value in options.items()}


def _having(options: Mapping[str, str]) -> str:
    return ", in " + " and ".join(f'{name} "{value}"' for name, value in options.items()) if options else ""
