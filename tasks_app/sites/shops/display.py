"""Products and carts, worked out to the point where a template only has to print them."""

from collections.abc import Sequence
from typing import Any

from tasks_app.carts.catalogue import Product, Variant
from tasks_app.sites.shops.carts import ShopCart
from tasks_app.sites.shops.shop import Shop
from verifiers.cart.money import money

NEUTRAL = "#b9ada0"


def first_choice(variants: Sequence[Variant]) -> Variant:
    """What a product page has selected when it opens."""
    return next((variant for variant in variants if variant.available), variants[0])


def card(shop: Shop, product: Product, variants: Sequence[Variant] = ()) -> dict[str, Any]:
    """`variants` are those that the shopper's filters leave."""
    variants = variants or product.variants
    shown, cheapest = first_choice(variants), min(variants, key=lambda variant: variant.price)
    query = "" if len(variants) == len(product.variants) else f"?variant={shown.id}"
    values = next(iter(product.options.values()), [])
    return {
        "title": product.title,
        "type": product.type,
        "url": f"{shop.design.root}products/{product.handle}{query}",
        "picture": shop.design.categories[product.type].picture,
        "colour": _colour(shop, shown),
        "colours": [shop.design.palette[value] for value in values if value in shop.design.palette],
        "varies": any(variant.price != cheapest.price for variant in variants),
        "available": shown.available,
        **_prices(shop, cheapest),
    }


def product_page(shop: Shop, product: Product, selected: Variant) -> dict[str, Any]:
    design, upsell = shop.design, shop.upsell_for(product)
    return {
        "product": product,
        "category": design.categories[product.type],
        "selected": _variant(shop, selected),
        "variants": [_variant(shop, variant) for variant in product.variants],
        "options": [
            {
                "name": name,
                "template": f"shops/controls/{design.controls[name]}.html",
                "selected": selected.options[name],
                "is_colour": values[0] in design.palette,
                "choices": [{"value": value, "colour": design.palette.get(value, "")} for value in values],
            }
            for name, values in product.options.items()
        ],
        "upsell": upsell and {"title": upsell.title, **_variant(shop, upsell.variants[0])},
    }


def cart_contents(cart: ShopCart) -> dict[str, Any]:
    shop, design = cart.shop, cart.shop.design
    lines = []
    for item in cart.items:
        gift = design.gift if item.product is shop.gift else None
        lines.append(
            {
                "item": item,
                "is_gift": bool(gift),
                "picture": (gift or design.categories[item.product.type]).picture,
                "total": money(item.total, design.currency),
                **_variant(shop, item.variant),
            }
        )
    return {"lines": lines, "total": money(cart.total, design.currency)}


def _variant(shop: Shop, variant: Variant) -> dict[str, Any]:
    return {
        "id": variant.id,
        "options": list(variant.options.values()),
        "available": variant.available,
        "colour": _colour(shop, variant),
        **_prices(shop, variant),
    }


def _prices(shop: Shop, variant: Variant) -> dict[str, str]:
    currency, was = shop.design.currency, variant.compare_at_price
    return {"price": money(variant.price, currency), "was": money(was, currency) if was else ""}


def _colour(shop: Shop, variant: Variant) -> str:
    palette = shop.design.palette
    return next((palette[value] for value in variant.options.values() if value in palette), NEUTRAL)
