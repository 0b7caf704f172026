"""The kinds of cart task. Each draws from a shelf, and raises NoFit where the draw would be too easy.

No item may count towards two wishes of one task, so the wishes name different products or categories.
"""

import math
from collections.abc import Callable

from tasks_app.carts.drafts import Draft, Pick
from tasks_app.carts.shelf import NoFit, Shelf, all_but, colour_option, has_options


def bundle(shelf: Shelf) -> Draft:
    """Three named products, among others of nearly the same name where the store has such."""
    drawn = shelf.some(shelf.products, min(len(shelf.products), 12))
    products = sorted(drawn, key=shelf.has_lookalike, reverse=True)[:3]
    draft = Draft(shelf.currency, "I know just what I want. Please put these in the cart:")
    draft.witness = [shelf.pick(p, n) for p, n in zip(products, shelf.some([1, 1, 2, 3], 3), strict=False)]
    _require(len(draft.witness) > 1)
    for pick in draft.witness:
        draft.product(pick.product, pick.quantity, pick.variant.options)
    return draft


def group_order(shelf: Shelf) -> Draft:
    """One product in three variants, each in its own quantity."""
    product = shelf.one(shelf.products)
    draft = Draft(shelf.currency, "I am ordering for several people. Please put these in the cart:")
    for variant, quantity in zip(shelf.some(product.in_stock, 3), shelf.some([1, 2, 3, 4], 3), strict=True):
        draft.witness.append(Pick(product, variant, quantity))
        draft.product(product, quantity, variant.options)
    return draft


def matching_set(shelf: Shelf) -> Draft:
    """Named products that are all in stock in only one colour."""
    picks = [shelf.pick(product) for product in shelf.some(shelf.products, 3)]
    option = colour_option(picks[0].product)
    _require(len({pick.product.type or pick.product.title for pick in picks}) == 3)
    choices = [_by_value(_siblings(pick, option), option) for pick in picks]
    shared = _shared(choices)
    _require(len(shared) == 1 and all(len(values) > 1 for values in choices))
    _require(any(next(iter(values)) != shared[0] for values in choices))
    draft = Draft(shelf.currency, "I would like a matching set:", [values[shared[0]] for values in choices])
    for pick in draft.witness:
        draft.product(pick.product, 1, all_but(pick.variant, option))
    draft.same(option)
    return draft


def cheapest(shelf: Shelf) -> Draft:
    """The cheapest in two categories, where something cheaper still is sold out."""
    draft = Draft(shelf.currency, "I am after bargains. Please put these in the cart:")
    misleads = False
    for seed, quantity in zip(shelf.from_categories(2), shelf.some([1, 2], 2), strict=True):
        best = shelf.alike(seed.product, seed.variant.options)[0]._replace(quantity=quantity)
        sold_out = shelf.alike(seed.product, seed.variant.options, in_stock=False)
        misleads |= any(pick.variant.price < best.variant.price for pick in sold_out)
        draft.witness.append(best)
        draft.cheapest(best, seed.variant.options)
    _require(misleads)
    return draft


def exact_total(shelf: Shelf) -> Draft:
    """Three different products of one category that add up to the cent."""
    (seed,) = shelf.from_categories(1)
    options = _one_option(shelf, seed)
    choices = _one_each(shelf.alike(seed.product, options))
    _require(len({pick.price for pick in choices}) >= 5)
    draft = Draft(shelf.currency, "I have a voucher to use up exactly. Please put in the cart:")
    draft.witness = shelf.some(choices, 3)
    draft.category(seed.product.type, 3, options)
    draft.exact_total(_total(draft.witness))
    return draft


def quantities(shelf: Shelf) -> Draft:
    """Two named products, whose quantities follow from their prices and the total."""
    draft = Draft(shelf.currency, "I am stocking up. Work out how many of each to put in the cart:")
    for product, quantity in zip(shelf.some(shelf.products, 2), shelf.some([2, 3, 4, 5], 2), strict=True):
        draft.witness.append(pick := shelf.pick(product, quantity))
        draft.product(product, 1, pick.variant.options, or_more=True)
    _require(draft.witness[0].variant.price != draft.witness[1].variant.price)
    draft.exact_total(_total(draft.witness))
    return draft


def budget(shelf: Shelf) -> Draft:
    """One from each of three categories, with almost nothing to spare."""
    draft = Draft(shelf.currency, "I am on a tight budget. Please put these in the cart:")
    dearest = 0
    for seed in shelf.from_categories(3):
        options = _one_option(shelf, seed)
        choices = shelf.alike(seed.product, options)
        draft.witness.append(choices[0])
        dearest += choices[-1].price
        draft.category(seed.product.type, 1, options)
    limit = _with_slack(_total(draft.witness))
    _require(limit < dearest)
    draft.budget(limit)
    return draft


def set_on_a_budget(shelf: Shelf) -> Draft:
    """A matching pair from two categories, affordable in only some colours."""
    seeds = shelf.from_categories(2)
    option = colour_option(seeds[0].product)
    choices = [_by_value(shelf.alike(s.product, all_but(s.variant, option)), option) for s in seeds]
    pairs = sorted(([values[value] for values in choices] for value in _shared(choices)), key=_total)
    _require(len(pairs) > 2)
    limit = _with_slack(_total(pairs[0]))
    _require(limit < _total(pairs[2]))
    draft = Draft(shelf.currency, "I need a gift of two things that go together:", pairs[0])
    for seed in seeds:
        draft.category(seed.product.type, 1, all_but(seed.variant, option))
    draft.same(option)
    draft.budget(limit)
    return draft


def assortment(shelf: Shelf) -> Draft:
    """One product in three colours, when just three that are allowed are in stock."""
    seed = shelf.pick(shelf.one(shelf.products))
    option = colour_option(seed.product)
    choices = _by_value(_siblings(seed, option), option)
    _require(len(choices) == 4 and len(seed.product.options[option]) > 4)
    unwanted = shelf.one(list(choices))
    del choices[unwanted]
    draft = Draft(shelf.currency, "I like variety. Please put in the cart:", list(choices.values()))
    draft.assortment(seed.product, 3, all_but(seed.variant, option), option, unwanted)
    return draft


def fallback(shelf: Shelf) -> Draft:
    """Two named products with an order of preference, where a first choice is sold out."""
    draft = Draft(shelf.currency, "Some of my favourites may be sold out. Please put these in the cart:")
    first_choices = 0
    for product, quantity in zip(shelf.some(shelf.products, 2), shelf.some([1, 2], 2), strict=True):
        option = colour_option(product)
        choices = _by_value(_siblings(shelf.pick(product), option), option)
        preferences = shelf.some(product.options[option], 3)
        value = shelf.one([value for value in preferences if value in choices][:1])
        first_choices += value == preferences[0]
        draft.witness.append(pick := choices[value]._replace(quantity=quantity))
        draft.first_in_stock(pick, option, preferences)
    _require(first_choices < 2)
    return draft


def price_band(shelf: Shelf) -> Draft:
    """The only two products of a category within a band of prices, and one named product."""
    seed, extra = shelf.from_categories(2)
    choices = _one_each(shelf.alike(seed.product, seed.variant.options))
    start = shelf.one(range(1, len(choices) - 2))
    below, low, high, above = choices[start - 1 : start + 3]
    band = (low.price // 100 * 100, math.ceil(high.price / 100) * 100)
    _require(below.price < band[0] < band[1] < above.price and extra.product in shelf.products)
    draft = Draft(
        shelf.currency, "I want neither the cheapest nor the dearest. Please put these in the cart:"
    )
    draft.witness = [low, high, extra]
    draft.category(seed.product.type, 2, seed.variant.options, band)
    draft.product(extra.product, 1, extra.variant.options)
    return draft


RECIPES: dict[str, Callable[[Shelf], Draft]] = {
    recipe.__name__.replace("_", "-"): recipe
    for recipe in (
        bundle,
        group_order,
        matching_set,
        cheapest,
        exact_total,
        quantities,
        budget,
        set_on_a_budget,
        assortment,
        fallback,
        price_band,
    )
}


def _require(condition: bool) -> None:
    if not condition:
        raise NoFit


def _total(picks: list[Pick]) -> int:
    return sum(pick.price for pick in picks)


def _with_slack(total: int) -> int:
    """3% more, rounded up to a whole unit of the currency."""
    return math.ceil(total * 1.03 / 100) * 100


def _one_option(shelf: Shelf, seed: Pick) -> dict[str, str]:
    return dict([shelf.one(list(seed.variant.options.items()))]) if seed.variant.options else {}


def _siblings(pick: Pick, option: str) -> list[Pick]:
    """The variants in stock that differ from this one in `option` at most."""
    fixed = all_but(pick.variant, option)
    return [Pick(pick.product, variant) for variant in pick.product.in_stock if has_options(variant, fixed)]


def _by_value(picks: list[Pick], option: str) -> dict[str, Pick]:
    """The first pick with each value of `option`."""
    first: dict[str, Pick] = {}
    for pick in picks:
        if option in pick.variant.options:
            first.setdefault(pick.variant.options[option], pick)
    return first


def _one_each(picks: list[Pick]) -> list[Pick]:
    """The first pick of each product."""
    first: dict[str, Pick] = {}
    for pick in picks:
        first.setdefault(pick.product.handle, pick)
    return list(first.values())


def _shared(choices: list[dict[str, Pick]]) -> list[str]:
    return [value for value in choices[0] if all(value in values for values in choices)]
