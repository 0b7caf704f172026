"""What every shop view starts from: the shop that the host names, and the shopper's cart."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from django.http import Http404, HttpRequest, HttpResponse, HttpResponseRedirect
from django.template.loader import render_to_string

from tasks_app.sites.shops.carts import ShopCart, cart_for
from tasks_app.sites.shops.shop import Shop, shop_named


@dataclass(frozen=True)
class Visit:
    request: HttpRequest
    shop: Shop
    cart: ShopCart

    def render(self, template: str, *, status: int = 200, **context: Any) -> HttpResponse:
        """Use the shop's own template where it has one."""
        slug, design = self.shop.slug, self.shop.design
        context |= {
            "shop": self.shop,
            "design": design,
            "root": design.root,
            "cart": self.cart,
            "cookies": self.request.COOKIES,
            "layout": f"shops/{slug}/layout.html",
            "card_template": f"shops/{slug}/card.html",
        }
        html = render_to_string([f"shops/{slug}/{template}", f"shops/{template}"], context)
        return HttpResponse(html, status=status)

    def redirect(self, path: str) -> HttpResponse:
        return HttpResponseRedirect(self.shop.design.root + path)


def shop_view(view: Callable[..., Any]) -> Callable[..., Any]:
    """Call `view` with a Visit. Pages are sent to the shop's locale; the API answers with or without it."""

    @functools.wraps(view)
    async def respond(request: HttpRequest, locale: str = "", **parts: str) -> HttpResponse:
        shop = shop_named(request.get_host().partition(".")[0])
        visit = Visit(request, shop, cart_for(shop, request.COOKIES.get("cart", "")))
        localised = request.path.startswith(shop.design.root)
        if locale and shop.design.root != f"/{locale}/":
            response = visit.render("missing.html", status=404)
        elif not localised and request.method == "GET" and not request.path.endswith((".js", ".json")):
            response = visit.redirect(request.get_full_path()[1:].removeprefix(locale))
        else:
            try:
                response = view(visit, **parts)
                response = await response if inspect.isawaitable(response) else response
            except Http404:
                response = visit.render("missing.html", status=404)
        if request.COOKIES.get("cart") != visit.cart.token:
            response.set_cookie("cart", visit.cart.token, samesite="Lax")
        response["Cache-Control"] = "no-store"
        return response

    return respond
