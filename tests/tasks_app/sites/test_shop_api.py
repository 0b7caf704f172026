import hashlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tasks_app.sites.hosts import SHOPS
from tasks_app.sites.shops import carts
from tasks_app.sites.shops.shop import shop_named


def variant_of(site, handle, *, available=True):
    return next(v for v in shop_named(site).catalogue.by_handle[handle].variants if v.available == available)


TEE = variant_of("kinetiq", "groundwork-tee").id
TANK = variant_of("kinetiq", "groundwork-tank").id


@pytest.fixture
def shopper(visitor):
    return visitor("kinetiq")


def contents(shopper):
    return [(item["variant_id"], item["quantity"]) for item in shopper.get("/cart.js").json()["items"]]


def test_the_shops_never_change():
    # Results compare across versions only while this holds. A changed shop needs a new name.
    stock = [
        (product.title, product.type, variant.id, variant.title, variant.price, variant.available)
        for site in SHOPS
        for product, variant in shop_named(site).variants.values()
    ]
    assert hashlib.sha256(repr(stock).encode()).hexdigest()[:16] == "2107ce125e7d6c66"


@pytest.mark.parametrize("site", SHOPS)
def test_each_shop_lists_sixty_products_with_sales_and_gaps_in_stock(visitor, site):
    pages = [
        visitor(site).get(f"/products.json?limit=40&page={page}").json()["products"] for page in (1, 2, 3)
    ]
    products = pages[0] + pages[1]
    variants = [variant for product in products for variant in product["variants"]]
    assert (len(pages[0]), pages[2]) == (40, [])
    assert len({product["handle"] for product in products}) == len(products) >= 60
    assert len({variant["id"] for variant in variants}) == len(variants)
    assert any(variant["compare_at_price"] for variant in variants)
    assert not all(variant["available"] for variant in variants)


def test_money_is_cents_in_js_and_text_in_json(shopper):
    listed = shopper.get("/products.json?limit=250").json()["products"]
    (as_text,) = (product for product in listed if product["title"] == "Tempo Zip Bra")
    as_cents = shopper.get("/products/tempo-zip-bra.js").json()
    prices = [(p["variants"][0]["price"], p["variants"][0]["compare_at_price"]) for p in (as_text, as_cents)]
    assert prices == [("43.20", "54.00"), (4320, 5400)]


def test_adding_again_gives_the_lines_new_total(shopper):
    assert shopper.post("/cart/add.js", data={"id": TEE, "quantity": 2}).json()["quantity"] == 2
    assert shopper.post("/cart/add.js", json={"items": [{"id": TEE}]}).json()["items"][0]["quantity"] == 3
    cart = shopper.get("/cart.js").json()
    assert (cart["item_count"], cart["total_price"], cart["currency"]) == (3, 6600, "USD")


def test_properties_split_a_variant_over_lines(shopper):
    shopper.post("/cart/add.js", data={"id": TEE})
    shopper.post("/cart/add.js", data={"id": TEE, "properties[Name]": "A"})
    assert contents(shopper) == [(TEE, 1), (TEE, 1)]


def test_change_update_and_clear(shopper):
    shopper.post("/cart/update.js", json={"updates": {TEE: 2, TANK: 1}})
    assert contents(shopper) == [(TANK, 1), (TEE, 2)]
    shopper.post("/cart/update.js", data={"updates[]": [4, 5]})
    shopper.post("/cart/change.js", json={"id": TEE, "quantity": 3})
    assert contents(shopper) == [(TANK, 4), (TEE, 3)]
    shopper.post("/cart/change.js", json={"line": 1, "quantity": 0})
    assert contents(shopper) == [(TEE, 3)]
    assert shopper.post("/cart/clear.js").json()["items"] == []


def test_links_change_the_cart_as_on_a_real_store(shopper):
    assert shopper.get(f"/cart/add?id={TEE}&quantity=2").headers["Location"] == "/cart"
    assert contents(shopper) == [(TEE, 2)]
    shopper.get(f"/cart/{TANK}:3")
    assert contents(shopper) == [(TANK, 3)]


@pytest.mark.parametrize(
    ("edit", "body", "status"),
    [
        ("add", {"id": variant_of("kinetiq", "groundwork-tee", available=False).id}, 422),
        ("add", {"id": TEE, "quantity": carts.STOCK_PER_VARIANT + 1}, 422),
        ("add", {"id": TEE, "quantity": -1}, 400),
        ("add", {"id": 1}, 404),
        ("change", {"id": TEE, "quantity": 1}, 400),
        ("update", {"updates": {"1": 1}}, 404),
    ],
)
def test_what_cannot_be_bought_is_refused(shopper, edit, body, status):
    reply = shopper.post(f"/cart/{edit}.js", json=body)
    assert (reply.status_code, set(reply.json())) == (status, {"status", "message", "description"})
    assert contents(shopper) == []


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    st.sampled_from(["add", "change", "update"]),
    st.recursive(
        st.none() | st.integers() | st.text(max_size=4) | st.just(TEE),
        lambda inner: (
            st.lists(inner, max_size=2)
            | st.dictionaries(
                st.sampled_from(["id", "items", "quantity", "line", "updates", "properties"]), inner
            )
        ),
        max_leaves=6,
    ),
)
def test_no_input_makes_the_shop_fail(visitor, edit, body):
    assert visitor("kinetiq").post(f"/cart/{edit}.js", json=body).status_code in (200, 400, 404, 422)


def test_shoppers_never_see_each_others_carts(visitor, shopper):
    shopper.post("/cart/add.js", data={"id": TEE})
    assert contents(visitor("kinetiq")) == []


def test_the_gift_comes_and_goes_with_the_total_and_cannot_be_bought(visitor):
    shopper, lipstick = visitor("maisonlune"), variant_of("maisonlune", "velvet-creme-lipstick").id
    shopper.post("/cart/add.js", data={"id": lipstick, "quantity": 2})
    cart = shopper.get("/cart.js").json()
    gift = cart["items"][-1]
    assert (cart["total_price"], gift["product_title"], gift["line_price"]) == (5000, "Moonlight Pouch", 0)
    assert shopper.post("/cart/add.js", data={"id": gift["id"]}).status_code == 404
    shopper.post("/cart/change.js", data={"id": lipstick, "quantity": 1})
    assert contents(shopper) == [(lipstick, 1)]


def test_the_carts_unused_for_longest_are_forgotten():
    shop = shop_named("kinetiq")
    idle, busy = carts.cart_for(shop, ""), carts.cart_for(shop, "")
    for _ in range(carts.MAX_CARTS):
        carts.cart_for(shop, "")
        assert carts.cart_for(shop, busy.token) is busy
    assert carts.cart_for(shop, idle.token) is not idle
