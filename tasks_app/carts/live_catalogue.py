"""A live store's catalogue, from the documents that Shopify publishes for every store."""

import re
from contextlib import suppress
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, Field, ValidationError

from tasks_app.carts.catalogue import Catalogue, Product, Variant
from tasks_app.carts.polite_client import NotOffered, PoliteClient
from tasks_app.errors import BadInput, describe
from verifiers.cart.money import cents

PAGE_SIZE = 250
MAX_PAGES = 100
MAX_VARIANTS = 250_000


class ListedVariant(BaseModel):
    id: int
    option1: str | None = None
    option2: str | None = None
    option3: str | None = None
    price: Annotated[int, BeforeValidator(cents)]
    available: bool


class ListedOption(BaseModel):
    name: str


class ListedProduct(BaseModel):
    id: int
    handle: str
    title: str
    product_type: str | None = None
    options: list[ListedOption] = Field(default=[], max_length=3)
    variants: list[ListedVariant]

    def as_product(self) -> Product:
        variants = []
        for listed in self.variants:
            values = (listed.option1, listed.option2, listed.option3)
            options = {option.name: value or "" for option, value in zip(self.options, values, strict=False)}
            if options == {"Title": "Default Title"}:
                options = {}
            variants.append(Variant(listed.id, options, listed.price, listed.available))
        return Product(self.id, self.handle, self.title, self.product_type or "", tuple(variants))


class Page(BaseModel):
    products: list[ListedProduct]


def read_catalogue(url: str, *, currency: str = "") -> Catalogue:
    """All of it, or BadInput: a task about the cheapest cannot rest on a part.

    `currency` is for a store that does not state its own.
    """
    products: dict[int, Product] = {}
    with PoliteClient(url) as client:
        for number in range(1, MAX_PAGES + 1):
            try:
                page = Page.model_validate(client.read_json(f"products.json?limit={PAGE_SIZE}&page={number}"))
            except ValidationError as error:
                raise BadInput(f"{url}products.json is not a Shopify catalogue: {describe(error)}") from None
            new = {p.id: p.as_product() for p in page.products if p.variants and p.id not in products}
            if not new:
                return Catalogue(_currency(client, url, currency), products.values())
            products |= new
            if sum(len(product.variants) for product in products.values()) > MAX_VARIANTS:
                break
    raise BadInput(f"The catalogue of {url} is over {MAX_PAGES} pages or {MAX_VARIANTS:,} variants.")


def _currency(client: PoliteClient, url: str, given: str) -> str:
    # Shopify's standard robots.txt rules out /cart.js, which is the better source under a locale prefix.
    for path in ("cart.js", "/meta.json"):
        with suppress(NotOffered):
            match client.read_json(path):
                case {"currency": str(code)} if re.fullmatch("[A-Z]{3}", code):
                    return code
    if not given:
        raise BadInput(f"{url} does not state its currency. Give it with --currency, such as USD.")
    return given
