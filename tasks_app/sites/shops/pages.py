"""The shops' pages.

What comes late does so through a slow response and not a timer, so that waiting for the network is enough
to see it, however loaded the machine is.
"""

import asyncio

from django.http import Http404, HttpRequest, HttpResponse

from tasks_app.sites.shops import display
from tasks_app.sites.shops.listing import listing, search
from tasks_app.sites.shops.visit import Visit, shop_view

DRAWER_DELAY = 0.4
NEWSLETTER_DELAY = 0.8


@shop_view
def home(visit: Visit) -> HttpResponse:
    shop = visit.shop
    featured = {product.type: product for product in shop.catalogue.products if product.options}
    return visit.render("home.html", cards=[display.card(shop, product) for product in featured.values()][:4])


@shop_view
def collection(visit: Visit, handle: str = "all") -> HttpResponse:
    shop = visit.shop
    products = shop.catalogue.products
    if handle == "all":
        title, about = "All products", ""
    elif handle == "sale":
        title, about = "Sale", "Reduced while stocks last."
        products = [product for product in products if product.variants[0].compare_at_price]
    elif handle in shop.collections:
        title = shop.collections[handle]
        about = shop.design.categories[title].about
        products = [product for product in products if product.type == title]
    else:
        raise Http404
    return visit.render(
        "listing.html", title=title, about=about, **listing(shop, products, visit.request.GET)
    )


@shop_view
def results(visit: Visit) -> HttpResponse:
    query = visit.request.GET.get("q", "")[:200]
    found = listing(visit.shop, search(visit.shop, query), visit.request.GET)
    return visit.render("listing.html", title="Search results", query=query, **found)


@shop_view
def product(visit: Visit, handle: str) -> HttpResponse:
    found = visit.shop.catalogue.by_handle.get(handle)
    if found is None:
        raise Http404
    named = [variant for variant in found.variants if str(variant.id) == visit.request.GET.get("variant")]
    page = display.product_page(visit.shop, found, display.first_choice(named or found.variants))
    return visit.render("product.html", title=found.title, **page)


@shop_view
def cart(visit: Visit) -> HttpResponse:
    return visit.render("cart.html", title="Your cart", **display.cart_contents(visit.cart))


@shop_view
async def drawer(visit: Visit) -> HttpResponse:
    await asyncio.sleep(DRAWER_DELAY)
    return visit.render("parts/drawer_contents.html", **display.cart_contents(visit.cart))


@shop_view
async def newsletter(visit: Visit) -> HttpResponse:
    await asyncio.sleep(NEWSLETTER_DELAY)
    return visit.render("parts/newsletter.html")


@shop_view
def checkout(visit: Visit) -> HttpResponse:
    return visit.render("checkout.html", title="Checkout")


@shop_view
def missing(visit: Visit) -> HttpResponse:
    raise Http404


def robots(request: HttpRequest) -> HttpResponse:
    return HttpResponse("User-agent: *\nDisallow: /checkout\n", content_type="text/plain")
