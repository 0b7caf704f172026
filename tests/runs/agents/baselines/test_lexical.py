import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from runs.agents.baselines.lexical import act, observe
from runs.agents.baselines.lexical_extract import extract
from runs.agents.baselines.tree import Request, parse_tree
from runs.models import Run
from tasks_app.errors import BadInput
from tests.factories import sums

TREE = """\
[0-1] RootWebArea: Trail Tee
  [0-2] scrollable, html
    [0-3] link: Trail Tee Pro
    [0-4] link: Trail Tee
    [0-5] heading: Trail Tee
    [0-6] searchbox: Search
    [0-7] group: Size
      [0-8] radio: M [checked]
      [0-9] radio: L
    [0-10] select: Colour
      [0-11] option: Black [selected]
      [0-12] option: Sea Green
    [0-13] list
      [0-14] listitem
        [0-15] StaticText: Socks
        [0-16] button: Remove
      [0-17] listitem
        [0-18] StaticText: Cap
        [0-19] button: Remove
    [0-20] button: Close
    [0-21] dialog: Newsletter
      [0-22] button: Close
    [0-23] table: Stock
      [0-24] row
        [0-25] columnheader: Town
        [0-26] columnheader: Units left
      [0-27] row
        [0-28] cell: Leeds
        [0-29] cell: 1,200
"""


def request(instruction):
    return Request(instruction, parse_tree(TREE), second_step=False)


@pytest.mark.parametrize(
    ("instruction", "chosen"),
    [
        ('click the "Trail Tee" link', ("click", "0-4", [])),
        ("open trail tee pro", ("click", "0-3", [])),
        ('click the "L" radio', ("click", "0-9", [])),
        ('type "tee in red" into the "Search" searchbox', ("fill", "0-6", ["tee in red"])),
        ('press Enter in the "Search" searchbox', ("press", "0-1", ["Enter"])),
        (
            'select "sea green" from the "Colour" dropdown',
            ("selectOptionFromDropdown", "0-10", ["Sea Green"]),
        ),
        ('click the "Remove" button in "Cap"', ("click", "0-19", [])),
        ('click the "Close" button', ("click", "0-22", [])),
        ("scroll halfway down", ("scrollTo", "0-2", ["50%"])),
        ('click the "Accept cookies" button', None),
        ('click the "Remove" button in "Scarf"', None),
    ],
)
def test_an_instruction_finds_its_element_or_none(instruction, chosen):
    action = act(request(instruction))["action"]
    assert (action and (action["method"], action["elementId"], action["arguments"])) == chosen


@pytest.mark.parametrize(
    ("instruction", "found"),
    [("all tee links", ["0-3", "0-4"]), ("the size options", ["0-8", "0-9"]), ("the search box", ["0-6"])],
)
def test_observing_finds_every_match(instruction, found):
    assert [element["elementId"] for element in observe(request(instruction))] == found


def test_a_table_is_extracted_by_its_headers():
    row = {"type": "object", "properties": {"town": {"type": "string"}, "units": {"type": "integer"}}}
    schema = {"type": "object", "properties": {"rows": {"type": "array", "items": row}}}
    assert extract(request("the stock"), schema) == {"rows": [{"town": "Leeds", "units": 1200}]}


@settings(derandomize=True, deadline=None)
@given(st.sampled_from(["", "click ", "select ", "type ", 'select "" from ']), st.text(), st.text())
def test_any_instruction_on_any_tree_points_only_into_that_tree(verb, text, noise):
    nodes = parse_tree(TREE + noise)
    asked = Request(verb + text, nodes, second_step=False)
    pointed = [*observe(asked), *filter(None, [act(asked)["action"]])]
    assert {element["elementId"] for element in pointed} <= {node.id for node in nodes}


def test_it_is_refused_on_a_prompt_before_a_run_is_stored(run_now):
    with pytest.raises(BadInput, match="cannot answer a prompt"):
        run_now(sums(1), ["baseline/noop", "baseline/lexical"])
    assert not Run.objects.exists()
