"""Searching, filtering, sorting and paging, with the query parameters that Shopify's themes use."""

from collections.abc import Callable, Sequence
from typing import Any

from django.core.paginator import Paginator
from django.http import QueryDict

from tasks_app.carts.catalogue import Product, Variant
from tasks_app.sites.shops import display
from tasks_app.sites.shops.shop import Shop

PAGE_SIZE = 8
Match = tuple[Product, list[Variant]]


def _price(match: Match) -> int:
    return min(variant.price for variant in match[1])


SORTS: dict[str, tuple[str, Callable[[Match], Any]]] = {
    "manual": ("Featured", lambda match: 0),
    "price-ascending": ("Price, low to high", _price),
    "price-descending": ("Price, high to low", lambda match: -_price(match)),
    "title-ascending": ("Alphabetically", lambda match: match[0].title),
}


def search(shop: Shop, query: str) -> list[Product]:
    """Products whose title and category hold every word, in the shop's order and not by closeness."""
    words = query.casefold().split()[:20]
    return [
        product
        for product in shop.catalogue.products
        if words and all(word in f"{product.title} {product.type}".casefold() for word in words)
    ]


def listing(shop: Shop, products: Sequence[Product], query: QueryDict) -> dict[str, Any]:
    facets = _facets(shop, products, query)
    chosen = {facet["name"]: facet["chosen"] for facet in facets if facet["chosen"]}
    in_stock = query.get("filter.v.availability") == "1"
    matches = []
    for product in products:
        variants = [
            variant
            for variant in (product.in_stock if in_stock else product.variants)
            if all(variant.options.get(name) == value for name, value in chosen.items())
        ]
        if variants:
            matches.append((product, variants))
    sort = query.get("sort_by", "")
    matches.sort(key=SORTS.get(sort, SORTS["manual"])[1])
    page = Paginator(matches, PAGE_SIZE).get_page(query.get("page"))
    rest = query.copy()
    rest.pop("page", None)
    return {
        "cards": [display.card(shop, *match) for match in page],
        "page": page,
        "page_link": f"?{rest.urlencode()}{'&' if rest else ''}page=",
        "facets": facets,
        "in_stock": in_stock,
        "sort": sort,
        "sorts": {name: label for name, (label, _) in SORTS.items()},
    }


def _facets(shop: Shop, products: Sequence[Product], query: QueryDict) -> list[dict[str, Any]]:
    values: dict[str, dict[str, None]] = {}
    for type_name in dict.fromkeys(product.type for product in products):
        for name, choices in shop.design.categories[type_name].options.items():
            values.setdefault(name, {}).update(dict.fromkeys(choices))
    return [
        {"name": name, "parameter": parameter, "choices": list(choices), "chosen": query.get(parameter, "")}
        for name, choices in values.items()
        for parameter in [f"filter.v.option.{name.lower()}"]
    ]
