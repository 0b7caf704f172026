"""Shoppers' carts, in memory and by cookie, with the rules of Shopify's cart."""

import hashlib
import json
import secrets
from collections import OrderedDict
from dataclasses import dataclass, field

from tasks_app.carts.catalogue import Product, Variant
from tasks_app.sites.shops.shop import Shop

MAX_CARTS = 5000
MAX_LINES = 50
STOCK_PER_VARIANT = 20


class CartError(Exception):
    def __init__(self, status: int, description: str) -> None:
        super().__init__(description)
        self.status = status


@dataclass
class Item:
    product: Product
    variant: Variant
    quantity: int
    properties: dict[str, str] = field(default_factory=dict)

    @property
    def key(self) -> str:
        digest = hashlib.sha256(json.dumps(self.properties, sort_keys=True).encode()).hexdigest()
        return f"{self.variant.id}:{digest[:32]}"

    @property
    def total(self) -> int:
        return self.variant.price * self.quantity


@dataclass
class ShopCart:
    shop: Shop
    token: str
    chosen: list[Item] = field(default_factory=list)

    @property
    def total(self) -> int:
        return sum(item.total for item in self.chosen)

    @property
    def items(self) -> list[Item]:
        """What the shopper chose, and the shop's gift while the total earns it."""
        gift, terms = self.shop.gift, self.shop.design.gift
        if gift and terms and self.total >= terms.from_total:
            return [*self.chosen, Item(gift, gift.variants[0], 1, {"_gift": "true"})]
        return self.chosen

    @property
    def count(self) -> int:
        return sum(item.quantity for item in self.items)

    def find(self, key_or_variant: str) -> Item | None:
        return next((item for item in self.items if key_or_variant in (item.key, str(item.variant.id))), None)

    def add(self, variant_id: int, quantity: int, properties: dict[str, str] | None = None) -> Item:
        if variant_id not in self.shop.variants:
            raise CartError(404, "Cannot find variant")
        product, variant = self.shop.variants[variant_id]
        if not variant.available:
            raise CartError(422, f"{product.title} - {variant.title} is sold out.")
        new = Item(product, variant, 0, properties or {})
        item = self.find(new.key) or new
        if item is new and len(self.chosen) >= MAX_LINES:
            raise CartError(422, f"A cart holds at most {MAX_LINES} lines.")
        self.set_quantity(item, item.quantity + quantity)
        if item is new and quantity:
            self.chosen.insert(0, item)
        return item

    def set_quantity(self, item: Item, quantity: int) -> None:
        others = sum(o.quantity for o in self.chosen if o.variant is item.variant and o is not item)
        if others + quantity > STOCK_PER_VARIANT:
            raise CartError(422, f"Only {STOCK_PER_VARIANT} of {item.product.title} are in stock.")
        item.quantity = quantity
        self.chosen = [other for other in self.chosen if other.quantity]


_carts: OrderedDict[tuple[str, str], ShopCart] = OrderedDict()


def cart_for(shop: Shop, token: str) -> ShopCart:
    """The cart with this token, or a new one. Those unused for longest are forgotten."""
    cart = _carts.pop((shop.slug, token), None) or ShopCart(shop, secrets.token_hex(16))
    _carts[shop.slug, cart.token] = cart
    if len(_carts) > MAX_CARTS:
        _carts.popitem(last=False)
    return cart
