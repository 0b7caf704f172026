import html
import re

import pytest

from tasks_app.sites.hosts import SHOPS
from tasks_app.sites.shops.shop import shop_named


def products_on(page):
    return re.findall(r'href="[^"]*/products/([\w-]+)', page.text)


@pytest.mark.parametrize("site", SHOPS)
def test_every_page_opens_and_has_its_pictures(visitor, site):
    shopper, shop = visitor(site), shop_named(site)
    paths = ["", "cart", "checkout", "search?q=a", "collections/sale"]
    paths += [f"collections/{handle}" for handle in shop.collections]
    paths += [f"products/{handle}" for handle in shop.catalogue.by_handle]
    for path in paths:
        page = shopper.get(shop.design.root + path)
        assert page.status_code == 200, path
        assert set(re.findall(r'href="#([\w-]+)"', page.text)) <= set(re.findall(r'id="([\w-]+)"', page.text))


def test_paging_keeps_the_filters_and_reaches_every_match_in_order(visitor):
    shopper, found = visitor("brrook"), []
    query = "?filter.v.option.size=750ml&filter.v.option.colour=Coral"
    query += "&filter.v.availability=1&sort_by=price-ascending"
    while query:
        page = shopper.get(f"/en-gb/collections/all{query}")
        found += products_on(page)
        query = html.unescape("".join(re.findall(r'href="([^"]+)">Next page', page.text)))
    prices = {
        product.handle: variant.price
        for product, variant in shop_named("brrook").variants.values()
        if variant.available and variant.options == {"Colour": "Coral", "Size": "750ml"}
    }
    assert len(found) == len(prices) > 8
    assert [prices[handle] for handle in found] == sorted(prices.values())


def test_a_search_also_finds_the_near_identical_names(visitor):
    assert set(products_on(visitor("kinetiq").get("/search?q=vector+seamless+LEGGINGS"))) == {
        "vector-seamless-leggings",
        "vector-seamless-leggings-2-0",
        "vector-seamless-78-leggings",
    }


def test_a_query_stays_text(visitor):
    page = visitor("kinetiq").get("/search", params={"q": '"><script>x', "page": "many", "sort_by": "?"})
    assert "<script>x" not in page.text
    assert "No products found." in page.text


def test_pages_go_to_the_shops_locale_and_the_cart_answers_under_both(visitor):
    shopper = visitor("brrook")
    assert shopper.get("/search?q=cup").headers["Location"] == "/en-gb/search?q=cup"
    assert shopper.get("/en-gb").headers["Location"] == "/en-gb/"
    assert shopper.get("/fr-fr/").status_code == 404
    assert shopper.get("/cart.js").json() == shopper.get("/en-gb/cart.js").json()


@pytest.mark.parametrize(("cookie", "is_open"), [("", False), ("due", True), ("answered", False)])
def test_the_newsletter_stays_open_from_the_second_page_until_it_is_answered(visitor, cookie, is_open):
    page = visitor("fernstep").get("/cart", headers={"Cookie": f"newsletter={cookie}"})
    assert ("No thanks" in page.text) == is_open
