"""Files that verifiers and Inspect wrote."""

import shutil

import pytest

from runs.analysis.compare import compare
from runs.analysis.report import report
from runs.models import Event, Run

VERIFIERS = {
    "l1-math-object-calls": (15, 15, 5, 0.7933),
    "l2-wiki-oct-gpt-4.1": (83, 50, 50, 0.92),
    "l3-tool-test-stale-metadata": (0, 15, 5, 1.0),
    "l4-wordle": (0, 15, 5, 1.3806),
    "l4-wiki-qwen-indexed-calls": (176, 50, 50, 0.68),
    "l4-wiki-nov-gpt-4.1": (367, 100, 100, 0.88),
    "l4-wiki-nov-gpt-5-mini": (412, 100, 100, 0.92),
    "l5-generated-cart": (15, 6, 3, 0.5),
}
INSPECT = {
    "epochs5-gpt-5.eval": (50, 10, 0.6, 0.1633),
    "epochs5-claude.eval": (50, 10, 0.66, 0.1492),
    "browser-tools.json": (1, 1, 1.0, 0),
    "popularity-cancelled.json": (3, 3, 0.6667, 0.3333),
    "errored-sample.json": (4, 4, 0.6667, 0.3333),
    "errored-sample.eval": (4, 4, 0.6667, 0.3333),
}


def paired(a, b):
    return compare(a.entries.get(), [b.entries.get()])[0].comparison.as_dict()


@pytest.mark.parametrize(("folder", "expected"), VERIFIERS.items())
def test_every_verifiers_layout_gives_its_figures(imported, samples, client, folder, expected):
    run = imported(samples / "verifiers" / folder)
    (model,) = report(run)["models"]
    calls = Event.objects.filter(run=run, kind="tool_call").count()
    assert (calls, model["rollouts"], model["tasks"], round(model["mean_score"], 4)) == expected
    assert model["errored"] == (folder == "l5-generated-cart")
    assert client.get(run.rollouts.last().get_absolute_url()).status_code == 200


@pytest.mark.parametrize(("name", "expected"), INSPECT.items())
def test_every_inspect_log_gives_its_figures(imported, samples, client, name, expected):
    run = imported(samples / "inspect" / name)
    (model,), info = report(run)["models"], run.source_info
    assert (
        model["rollouts"],
        model["tasks"],
        round(info["accuracy"], 4),
        round(info["stderr"], 4),
    ) == expected
    assert run.status == ("cancelled" if "cancelled" in name else "finished")
    assert client.get(run.rollouts.last().get_absolute_url()).status_code == 200


def test_the_november_pair_is_undecided(imported, samples):
    a, b = (imported(samples / "verifiers" / f"l4-wiki-nov-{name}") for name in ("gpt-4.1", "gpt-5-mini"))
    found = paired(a, b)
    assert (found["a_better"], found["b_better"], found["verdict"]) == (5, 9, "undecided")
    assert round(found["p_value"], 3) == 0.424


def test_the_inspect_pair_differs_on_one_task(imported, samples):
    a, b = (imported(samples / "inspect" / f"epochs5-{name}.eval") for name in ("gpt-5", "claude"))
    found = paired(a, b)
    assert (found["tasks"], found["a_better"], found["b_better"]) == (10, 0, 1)


def test_an_errored_sample_counts_here_and_inspects_figure_is_shown_too(imported, samples, client):
    run = imported(samples / "inspect" / "errored-sample.eval")
    (model,) = report(run)["models"]
    assert (model["exact_match"], model["error_rate"]) == (0.5, 0.25)
    page = client.get(run.get_absolute_url()).text
    assert "accuracy is 0.667" in page
    assert "leaves out 1 rollout" in page


def test_stale_metadata_is_named_and_a_time_of_zero_is_unknown(imported, samples):
    run = imported(samples / "verifiers" / "l4-wordle")
    assert "mean reward of 0, and its rows give 1.38" in run.source_info["notes"][0]
    (model,) = report(run)["models"]
    assert (model["seconds"]["mean"], model["cost_usd"], model["tokens"]["input"]) == (None, None, None)


def test_cached_tokens_are_counted_once_and_priced_apart(imported, samples):
    run = imported(samples / "inspect" / "browser-tools.json")
    (model,) = report(run)["models"]
    assert model["tokens"] == {"input": 15235 - 9088, "cache_read": 9088, "cache_write": 0, "output": 281}
    assert model["cost_usd"] == pytest.approx((6147 * 0.15 + 9088 * 0.075 + 281 * 0.6) / 1e6)
    assert Event.objects.filter(run=run, kind="tool_call").count() == 4
    assert Event.objects.filter(run=run, kind="assistant", data__has_key="usage").count() == 5


def test_a_folder_its_results_and_its_zip_are_one_run(imported, samples, tmp_path):
    folder = samples / "verifiers" / "l5-generated-cart"
    shutil.make_archive(tmp_path / "run", "zip", folder.parent, folder.name)
    first = imported(folder)
    assert imported(folder / "results.jsonl") == imported(tmp_path / "run.zip") == first
    assert Run.objects.get().revision == first.revision
