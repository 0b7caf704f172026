import json
import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from verifiers.fuzzy import Fuzzy, objection, similarity

quick = settings(derandomize=True, deadline=None, max_examples=100)


def passes(answer, expected, **options):
    return Fuzzy(expected=expected, **options).verify({"answer": answer}).passed


def test_the_similarity_is_stagehands(samples):
    lines = (samples / "stagehand" / "fuzzy-vectors.jsonl").read_text().splitlines()
    assert len(lines) == 24
    for vector in map(json.loads, lines):
        assert similarity(vector["actual"], vector["expected"]) == pytest.approx(vector["similarity"])


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ("MARTHA", "marhta"),
        ("Portland ,Oregon", "portland, oregon"),
        ("$19.99", "19.99"),
        ("Total: $1299.00", "Total: $1,299.00"),
        ("250g red lentils", "250 g red lentils"),
    ],
)
def test_nearly_the_same_text_passes(answer, expected):
    assert passes(answer, expected)


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ("$1,999.00", "$1,299.00"),
        ("2025-01-05", "2024-01-05"),
        ("Balance: -$120", "Balance: $120"),
        ("It weighs 15 kg", "It weighs 1.5 kg"),
        ("It weighs .5 kg", "It weighs 5 kg"),
        ("Add 1/2 cup", "Add 12 cup"),
        ("Add ½ cup of milk", "Add ¼ cup of milk"),
        ("Delivery takes seven days", "Delivery takes three days"),
        ("Followers: 12k", "Followers: 12m"),
        ("unavailable", "available"),
        ("This lamp is not in stock today", "This lamp is in stock today"),
        ("###", "!!!"),
        ("", "anything"),
    ],
)
def test_another_number_or_the_opposite_never_passes(answer, expected):
    assert not passes(answer, expected, threshold=0.5)


def test_the_threshold_decides():
    assert not passes("dwayne", "duane")
    assert passes("dwayne", "duane", threshold=0.8)


@quick
@given(st.text("abc XYZ,", max_size=40), st.integers(-(10**9), 10**9), st.integers(-(10**9), 10**9))
def test_text_passes_only_with_its_own_number(words, one, other):
    assert (objection(f"{words} {one}", f"{words} {other}", 0.01) == "") == (one == other)


@quick
@given(st.text(max_size=30), st.text(max_size=30))
def test_any_text_has_a_similarity_from_0_to_1(first, second):
    assert 0 <= similarity(first, second) <= similarity(first, first) == 1
    assert not objection(first, second, 0.85) or first != second


def test_long_text_takes_linear_time():
    began = time.process_time()
    assert passes("ab " * 100_000 + "c", "ab " * 100_000 + "d")
    assert time.process_time() - began < 5
