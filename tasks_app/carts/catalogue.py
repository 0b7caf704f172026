"""What a store sells. The bundled shops and live stores have the same shape."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from verifiers.cart.snapshot import Cart, CartLine


@dataclass(frozen=True, eq=False)
class Variant:
    id: int
    options: dict[str, str]
    price: int
    available: bool
    compare_at_price: int | None = None

    @property
    def title(self) -> str:
        return " / ".join(self.options.values())


@dataclass(frozen=True, eq=False)
class Product:
    id: int
    handle: str
    title: str
    type: str
    variants: tuple[Variant, ...]

    @cached_property
    def options(self) -> dict[str, list[str]]:
        """Each option's values, in the store's order."""
        return {
            name: list(dict.fromkeys(variant.options[name] for variant in self.variants))
            for name in self.variants[0].options
        }

    @cached_property
    def in_stock(self) -> list[Variant]:
        return [variant for variant in self.variants if variant.available]

    def line(self, variant: Variant, quantity: int = 1) -> CartLine:
        return CartLine(
            handle=self.handle,
            product_title=self.title,
            product_type=self.type,
            variant_id=variant.id,
            variant_title=variant.title,
            options=variant.options,
            quantity=quantity,
            price=variant.price,
            line_price=variant.price * quantity,
        )


class Catalogue:
    def __init__(self, currency: str, products: Iterable[Product]) -> None:
        self.currency = currency
        self.products = list(products)
        self.by_handle = {product.handle: product for product in self.products}

    @cached_property
    def offers(self) -> list[list[CartLine]]:
        """By product, one of everything that can be bought now, as it would stand in a cart."""
        return [[p.line(variant) for variant in p.in_stock] for p in self.products if p.in_stock]

    def cart(self, lines: Iterable[CartLine]) -> Cart:
        lines = list(lines)
        return Cart(
            currency=self.currency,
            total_price=sum(line.line_price for line in lines),
            item_count=sum(line.quantity for line in lines),
            lines=lines,
        )
