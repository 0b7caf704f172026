import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from verifiers.result import Result
from verifiers.reward import Reward
from verifiers.verdict import ScorerError

quick = settings(derandomize=True, deadline=None, max_examples=60)
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3),
    max_leaves=8,
)


def passes(result, expected, **options):
    return Result(expected=expected, **options).verify({"result": result}).passed


@pytest.mark.parametrize(
    ("result", "expected", "passed"),
    [
        (1.0, 1, True),
        (" a\n", "a", True),
        (None, None, True),
        ("1", 1, False),
        (True, 1, False),
        (0, False, False),
        ("A", "a", False),
        ([2, 1], [1, 2], False),
        ({"a": 1, "b": 2}, {"a": 1}, False),
        ({}, {"a": None}, False),
        ({"a": 1}, {}, False),
    ],
)
def test_an_exact_match(result, expected, passed):
    assert passes(result, expected) == passed


def test_no_result_is_not_a_null_result():
    verdict = Result(expected=None).verify({"failure": "It found nothing."})
    assert (verdict.passed, verdict.checks[0].detail) == (False, "It found nothing.")


def test_each_field_is_a_check_of_its_own():
    verdict = Result(expected={"name": "Mug", "price": 16}).verify({"result": {"name": "Mug", "price": 61}})
    assert [(check.label, check.passed) for check in verdict.checks] == [
        ('name is "Mug"', True),
        ("price is 16", False),
    ]


def test_a_fuzzy_match_loosens_text_and_no_number():
    expected = [{"name": "Stoneware Mug", "price": 16}]
    assert passes([{"name": "stoneware mugs", "price": 16}], expected, match="fuzzy")
    assert not passes([{"name": "Stoneware Mug", "price": 16.01}], expected, match="fuzzy")


@quick
@given(st.lists(values, max_size=5), values, st.randoms())
def test_any_order_accepts_a_shuffle_and_no_extra_item(items, extra, random):
    shuffled = random.sample(items, len(items))
    assert passes(shuffled, items, any_order=True)
    assert not passes([*shuffled, extra], items, any_order=True)


def test_a_stored_validation_does_not_stand_for_another_expected_value():
    evidence = {"result": 5, "validation": {"passed": True, "expected": 4}}
    assert Result(expected=4, match="validate").verify(evidence).passed
    with pytest.raises(ScorerError, match="another expected value"):
        Result(expected=6, match="validate").verify(evidence)


@pytest.mark.parametrize(("reward", "score", "passed"), [(1, 1, True), (0.5, 0.5, False), (-1, 0, False)])
def test_only_a_pages_full_reward_passes(reward, score, passed):
    verdict = Reward().verify({"episode": {"done": True, "reward": reward}})
    assert (verdict.score, verdict.passed, verdict.metrics) == (score, passed, {"page_reward": reward})


@pytest.mark.parametrize("evidence", [{}, {"episode": {"done": True, "reward": None}}])
def test_a_reward_that_cannot_be_read_is_no_failure_of_the_model(evidence):
    with pytest.raises(ScorerError):
        Reward().verify(evidence)


def test_close_text_in_any_order_finds_its_partner_wherever_that_sorts():
    verifier = Result(expected=["Walnut desk lamp", "Stoneware mug"], match="fuzzy", any_order=True)
    assert verifier.verify({"result": ["Stoneware mug", "- Walnut desk lamp"]}).passed
    assert not verifier.verify({"result": ["Stoneware mug", "- Stoneware mug"]}).passed
