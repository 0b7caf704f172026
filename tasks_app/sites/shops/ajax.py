"""Shopify's Ajax API. Without `.js`, the cart's endpoints serve forms and links, and lead to the cart."""

import json
import re
from collections.abc import Callable
from typing import Annotated, Any

from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, PositiveInt, StringConstraints

from tasks_app.sites.shops import display, documents
from tasks_app.sites.shops.carts import MAX_LINES, CartError, ShopCart
from tasks_app.sites.shops.visit import Visit, shop_view

Short = Annotated[str, StringConstraints(max_length=100)]
BRACKETED = re.compile(r"(properties|updates)\[(.*)\]")


class Input(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)


class Addition(Input):
    id: int
    quantity: PositiveInt = 1
    properties: Annotated[dict[Short, Short], Field(max_length=5)] | None = None


class Additions(Input):
    items: list[Addition] = Field(min_length=1, max_length=MAX_LINES)


class Change(Input):
    id: str = ""
    line: PositiveInt | None = None
    quantity: NonNegativeInt


class Update(Input):
    updates: dict[str, NonNegativeInt] | list[NonNegativeInt] = {}


class Paging(Input):
    limit: PositiveInt = 30
    page: PositiveInt = 1


def _add(cart: ShopCart, data: dict[str, Any]) -> dict[str, Any]:
    additions = Additions.model_validate(data if "items" in data else {"items": [data]}).items
    items = [documents.item_js(cart.shop, cart.add(a.id, a.quantity, a.properties)) for a in additions]
    return {"items": items} if "items" in data else items[0]


def _change(cart: ShopCart, data: dict[str, Any]) -> dict[str, Any]:
    change = Change.model_validate(data)
    item = next(iter(cart.items[change.line - 1 :]), None) if change.line else cart.find(change.id)
    if item is None:
        raise CartError(400, "no valid id or line parameter")
    cart.set_quantity(item, change.quantity)
    return documents.cart_js(cart)


def _update(cart: ShopCart, data: dict[str, Any]) -> dict[str, Any]:
    updates = Update.model_validate(data).updates
    if isinstance(updates, list):
        updates = {item.key: quantity for item, quantity in zip(cart.items, updates, strict=False)}
    for key, quantity in updates.items():
        if item := cart.find(key):
            cart.set_quantity(item, quantity)
        elif quantity:
            cart.add(int(key), quantity)
    return documents.cart_js(cart)


def _clear(cart: ShopCart, data: dict[str, Any]) -> dict[str, Any]:
    cart.chosen = []
    return documents.cart_js(cart)


EDITS = {"add": _add, "change": _change, "update": _update, "clear": _clear}


@shop_view
def edit_cart(visit: Visit, edit: str, suffix: str = "") -> HttpResponse:
    return _attempt(visit, lambda: EDITS[edit](visit.cart, _input(visit.request)), as_json=bool(suffix))


@shop_view
def permalink(visit: Visit, pairs: str) -> HttpResponse:
    """`/cart/VARIANT:QUANTITY,…` replaces the cart."""
    items = [dict(zip(("id", "quantity"), pair.split(":"), strict=True)) for pair in pairs.split(",")]
    visit.cart.chosen = []
    return _attempt(visit, lambda: _add(visit.cart, {"items": items}), as_json=False)


def _attempt(visit: Visit, edit: Callable[[], dict[str, Any]], *, as_json: bool) -> HttpResponse:
    try:
        document = edit()
    except CartError as error:
        status, description = error.status, str(error)
    except (ValueError, RecursionError):
        status, description = 400, "A parameter is missing or invalid."
    else:
        return JsonResponse(document) if as_json else visit.redirect("cart")
    if not as_json:
        return visit.render(
            "cart.html", status=status, error=description, **display.cart_contents(visit.cart)
        )
    code = "bad_request" if status == 400 else status
    return JsonResponse({"status": code, "message": "Cart Error", "description": description}, status=status)


def _input(request: HttpRequest) -> dict[str, Any]:
    if request.content_type == "application/json":
        document = json.loads(request.body or b"{}")
        if not isinstance(document, dict):
            raise ValueError
        return document
    data: dict[str, Any] = {}
    for name, values in [*request.GET.lists(), *request.POST.lists()]:
        if name == "updates[]":
            data["updates"] = values
        elif match := BRACKETED.fullmatch(name):
            group = data.get(match[1])
            data[match[1]] = {**(group if isinstance(group, dict) else {}), match[2]: values[-1]}
        else:
            data[name] = values[-1]
    return data


@shop_view
def cart(visit: Visit) -> HttpResponse:
    return JsonResponse(documents.cart_js(visit.cart))


@shop_view
def product(visit: Visit, handle: str) -> HttpResponse:
    if handle not in visit.shop.catalogue.by_handle:
        raise Http404
    return JsonResponse(documents.product_js(visit.shop, visit.shop.catalogue.by_handle[handle]))


@shop_view
def products(visit: Visit) -> HttpResponse:
    try:
        paging = Paging.model_validate(visit.request.GET.dict())
    except ValueError:
        return JsonResponse({"errors": "limit and page are positive numbers"}, status=400)
    limit = min(paging.limit, 250)
    page = visit.shop.catalogue.products[(paging.page - 1) * limit : paging.page * limit]
    return JsonResponse({"products": [documents.product_json(visit.shop, product) for product in page]})
