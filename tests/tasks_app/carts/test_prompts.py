"""The checks accept every cart that meets the prompt, and no other."""

import itertools
import random
from collections import Counter

import pytest

from tasks_app.carts import bundled
from tasks_app.carts.generator import MAX_STEPS, generate
from tasks_app.carts.stores import find_store
from tasks_app.sites.hosts import SHOPS
from tasks_app.sites.shops.carts import ShopCart
from tasks_app.sites.shops.documents import cart_js
from tasks_app.sites.shops.shop import shop_named
from tests.fakes.shops import running_sites
from tests.tasks_app.carts.shopper import Request, stock_of
from verifiers import registry
from verifiers.cart.snapshot import read_cart

TASKS = bundled.tasks()


@pytest.fixture(scope="module")
def visitor():
    with running_sites() as visitor:
        yield visitor


@pytest.fixture(scope="module")
def stock(visitor):
    return {
        site: stock_of(visitor(site).get("/products.json?limit=250").json()["products"]) for site in SHOPS
    }


def passes(task, raw_cart):
    return registry.load(task.verifier).verify({"cart": read_cart(raw_cart)}).passed


def near(units, stock, rng):
    """Carts one slip away: one more, one fewer, something extra, or something else in one's place."""
    for place, unit in enumerate(units):
        rest = units[:place] + units[place + 1 :]
        yield rest
        yield [*units, unit]
        for is_alike in (
            lambda item, unit=unit: item.title == unit.title,
            lambda item, unit=unit: (item.category, item.options) == (unit.category, unit.options),
        ):
            alike = [item for item in stock if item.available and is_alike(item)]
            yield from ([*rest, item] for item in rng.sample(alike, min(len(alike), 8)))
    yield [*units, rng.choice([item for item in stock if item.available])]


def assert_agreement(task, stock):
    rng, site = random.Random(task.name), task.info["site"]
    request = Request(task.prompt, stock[site])
    right = list(itertools.islice(filter(request.is_met_by, request.attempts(rng)), 30))
    assert right, task.prompt
    others = [*itertools.islice(request.attempts(rng), 30), *near(rng.choice(right), stock[site], rng)]
    for units in right + others:
        cart = ShopCart(shop_named(site), "token")
        for unit in units:
            cart.add(unit.id, 1)
        assert passes(task, cart_js(cart)) == request.is_met_by(units), (task.prompt, units)


def test_there_are_ten_varied_tasks_a_shop_within_the_turn_cap():
    assert Counter(task.info["site"] for task in TASKS) == dict.fromkeys(SHOPS, 10)
    assert len({(task.info["site"], task.categories) for task in TASKS}) == 40
    for task in TASKS:
        assert set(task.info) == {"site", "task_id", "start_url", "location", "verifier_path"}
        assert 0 < len(task.solution) <= MAX_STEPS


@pytest.mark.parametrize("task", TASKS, ids=lambda task: task.name)
def test_a_cart_built_from_the_prompt_and_the_shop_alone_passes(task, visitor, stock):
    request, shopper = Request(task.prompt, stock[task.info["site"]]), visitor(task.info["site"])
    assert not passes(task, shopper.get("/cart.js").json())
    units = next(filter(request.is_met_by, request.attempts(random.Random(1))))
    shopper.post("/cart/add.js", json={"items": [{"id": unit.id} for unit in units]}).raise_for_status()
    assert passes(task, shopper.get("/cart.js").json())


@pytest.mark.parametrize("task", TASKS, ids=lambda task: task.name)
def test_the_checks_agree_with_the_prompt_on_right_carts_and_near_misses(task, stock):
    assert_agreement(task, stock)


@pytest.mark.parametrize("site", SHOPS)
@pytest.mark.parametrize("count", [11, pytest.param(220, marks=pytest.mark.long)])
def test_so_do_those_of_fresh_tasks(site, count, stock):
    store = find_store(site)
    for task in generate(store, store.catalogue(), count=count, seed=count):
        assert_agreement(task, stock)
