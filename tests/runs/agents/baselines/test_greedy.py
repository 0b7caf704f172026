from dataclasses import replace

import pytest

from runs.agents.baselines.greedy import Item, read_items
from runs.analysis.report import report
from tasks_app.carts.bundled import tasks


def test_each_line_of_a_request_is_an_item():
    prompt = """Please add:
        - 3 of "7/8 Leggings", in Color "Black" and Size "S"
        - 2 different products, one of each, from the "Tanks" category
        The total must be at most $90.00."""
    assert read_items(prompt) == [
        Item("7/8 Leggings", 3, {"Color": "Black", "Size": "S"}, is_category=False),
        Item("Tanks", 1, {}, is_category=True, rank=0),
        Item("Tanks", 1, {}, is_category=True, rank=1),
    ]


@pytest.mark.browser
def test_greedy_fills_a_cart_from_the_prompt_alone(run_now):
    task = replace(tasks()[0], prompt='Add 2 items from the "Tanks" category.', solution=[])
    (greedy,) = report(run_now([task], "baseline/greedy"))["models"]
    assert (greedy["metrics"]["cart_total_qty"], greedy["passed"], greedy["cost_usd"]) == (2, 0, 0)
