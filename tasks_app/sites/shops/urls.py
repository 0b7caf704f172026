from django.urls import re_path

from tasks_app.sites.shops import ajax, pages

ROUTES = {
    r"": pages.home,
    r"collections(?:/(?P<handle>[\w-]+))?": pages.collection,
    r"search": pages.results,
    r"(?:collections/[\w-]+/)?products/(?P<handle>[\w-]+)": pages.product,
    r"cart": pages.cart,
    r"checkout": pages.checkout,
    r"sections/cart-drawer": pages.drawer,
    r"sections/newsletter": pages.newsletter,
    r"cart\.js(?:on)?": ajax.cart,
    r"cart/(?P<edit>add|change|update|clear)(?P<suffix>\.js(?:on)?)?": ajax.edit_cart,
    r"cart/(?P<pairs>\d+:\d+(?:,\d+:\d+)*)": ajax.permalink,
    r"products/(?P<handle>[\w-]+)\.js": ajax.product,
    r"products\.json": ajax.products,
    r".*": pages.missing,
}
LOCALE = r"(?:(?P<locale>[a-z]{2}-[a-z]{2})(?:/|$))?"

urlpatterns = [
    re_path(r"^robots\.txt$", pages.robots),
    *(re_path(f"^{LOCALE}{route}/?$", view) for route, view in ROUTES.items()),
]
