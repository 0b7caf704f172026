"""How a shopper builds a given cart on a bundled shop, through its search and its visible controls."""

from collections.abc import Iterator, Sequence

from tasks_app.carts.catalogue import Product
from tasks_app.carts.drafts import Pick
from tasks_app.sites.shops.display import first_choice
from tasks_app.sites.shops.listing import PAGE_SIZE, search
from tasks_app.sites.shops.shop import Shop
from verifiers.cart.money import money


def instructions(shop: Shop, picks: Sequence[Pick]) -> list[str]:
    return list(_steps(shop, picks))


def _steps(shop: Shop, picks: Sequence[Pick]) -> Iterator[str]:
    design = shop.design
    if design.cookie_banner:
        yield 'click the "Reject cookies" button'
    on_page: Product | None = None
    for number, (product, variant, quantity) in enumerate(picks):
        if number and design.after_adding == "drawer":
            yield 'click the "Close bag" button'
        if product is not on_page or design.after_adding == "cart_page":
            yield from _open(shop, product, is_first=number == 0)
            on_page, shown, shown_quantity = product, first_choice(product.variants), 1
        for name, value in variant.options.items():
            if value != shown.options[name]:
                yield from _choose(design.controls[name], name, value)
        if quantity != shown_quantity and design.quantity == "select":
            yield f'select "{quantity}" from the "Quantity" dropdown'
        elif quantity != shown_quantity:
            yield f'type "{quantity}" into the "Quantity" textbox'
        yield f'click the "{design.add_label}" button'
        shown, shown_quantity = variant, quantity


def _open(shop: Shop, product: Product, *, is_first: bool) -> Iterator[str]:
    yield f'type "{product.title}" into the "Search" searchbox'
    yield 'press Enter in the "Search" searchbox'
    if is_first and shop.design.newsletter:
        # It may or may not have come on the first page. On the second it is certain.
        yield 'click the "No thanks" button'
    for _ in range(search(shop, product.title).index(product) // PAGE_SIZE):
        yield 'click the "Next page" link'
    yield f'click the "{product.title}" link'
    if upsell := shop.upsell_for(product):
        price = money(upsell.variants[0].price, shop.design.currency)
        yield f'click the "Add a {upsell.title} for {price}" checkbox'


def _choose(control: str, name: str, value: str) -> list[str]:
    return {
        "radios": [f'click the "{value}" radio'],
        "buttons": [f'click the "{value}" button'],
        "select": [f'select "{value}" from the "{name}" dropdown'],
        "dropdown": [f'click the "Choose {name}" button', f'click the "{value}" option'],
    }[control]
