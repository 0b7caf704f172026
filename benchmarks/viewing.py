"""Looking at results, beside Phoenix holding the same rollouts: pages, start-up, memory and script."""

import argparse
import base64
import gzip
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import AbstractContextManager
from statistics import median
from typing import NamedTuple

from playwright.sync_api import Browser, Response, sync_playwright

from benchmarks import dashboards
from benchmarks.dashboards import Dashboard
from benchmarks.measure import against, table
from runs.browser.chromium import find_chromium

MODELS, TRIALS = 4, 5
IDLE_SECONDS = 5
SCRIPT_TARGET = 60_000
ONLY_LOOPBACK = ["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
# Checked on every frame. A locator would poll at growing intervals, and so add to a slow page's time.
SHOWN = "text => [...document.querySelectorAll('tbody tr')].some(row => row.textContent.includes(text))"


class View(NamedTuple):
    path: str
    first_row: str | None = None
    """Text in a row of results, for a page that is timed."""
    query: str = ""
    """Where the page is a shell: the GraphQL query that fetches those rows."""


def _id(kind: str, number: int) -> str:
    return base64.b64encode(f"{kind}:{number}".encode()).decode()


_DATASET = f"/datasets/{_id('Dataset', 1)}"
_EXPERIMENTS = "&".join(f"experimentId={_id('Experiment', n + 1)}" for n in range(MODELS))
THEIRS = {
    "Results": View(f"{_DATASET}/experiments", "synthetic-", "ExperimentsPageQuery"),
    "Compare": View(
        f"{_DATASET}/compare?{_EXPERIMENTS}",
        "",  # Its grid starts with a blank row once the data is in. Stopping there favours Phoenix.
        "ExperimentComparePageQueriesCompareGridQuery",
    ),
}
OURS = {
    "Results": View("/runs/1/", "synthetic-"),
    "Compare": View("/compare/?run=1", "synthetic-"),
}
OUR_OTHER_PAGES = {
    "Run list": "/",
    "Launcher": "/runs/new/",
    "Charts": "/runs/1/?tab=charts",
    "Leaderboard": "/leaderboard/",
    "Replay": "/rollouts/1/",
}


class Visit(NamedTuple):
    seconds: float
    scripts: dict[str, int]
    """Gzipped bytes, by address."""
    query: object


def visit(browser: Browser, dashboard: Dashboard, view: View, *, weigh: bool) -> Visit:
    """With an empty cache."""
    print(f"Opening {dashboard.url}{view.path}", file=sys.stderr)
    responses: list[Response] = []
    with browser.new_context(viewport={"width": 1360, "height": 800}) as context:
        cookies = dashboard.client.cookies.items()
        context.add_cookies([{"name": name, "value": value, "url": dashboard.url} for name, value in cookies])
        context.set_default_timeout(120_000)
        page = context.new_page()
        page.on("response", lambda response: responses.append(response))
        began = time.perf_counter()
        page.goto(dashboard.url + view.path, wait_until="commit")
        if view.first_row is not None:
            page.wait_for_function(SHOWN, arg=view.first_row)
        seconds = time.perf_counter() - began
        # Also so that the server is not still busy with this page when the next is timed.
        page.wait_for_load_state("networkidle")
        addresses = {r.url for r in responses if r.request.resource_type == "script" and weigh}
        bodies = [r.request.post_data_json for r in responses if r.url.endswith("/graphql")]
    scripts = {url: len(gzip.compress(dashboard.client.get(url).content, 6)) for url in addresses}
    query = next(body for body in bodies if f"query {view.query}(" in body["query"]) if view.query else None
    return Visit(seconds, scripts, query)


def measure(
    start: Callable[[], AbstractContextManager[Dashboard]],
    views: dict[str, View],
    others: dict[str, str],
    repeats: int,
) -> tuple[dict[str, float], dict[str, dict[str, int]]]:
    """Medians by row, and each page's scripts."""
    samples, first = defaultdict(list), {}
    with (
        start() as dashboard,
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=find_chromium(), args=ONLY_LOOPBACK) as browser,
    ):
        for name, view in (views | {name: View(path) for name, path in others.items()}).items():
            first[name] = visit(browser, dashboard, view, weigh=True)
        for name, view in [*views.items()] * repeats:
            seconds = visit(browser, dashboard, view, weigh=False).seconds
            samples[f"{name}: first row in a cold browser"].append(seconds)

    for _ in range(repeats):
        with start() as dashboard:
            samples["Start to first page"].append(dashboard.start_seconds)
            time.sleep(IDLE_SECONDS)
            samples["Idle memory"].append(sum(process.memory_info().rss for process in dashboard.processes()))
            for name, view in views.items():
                request = ("/graphql", first[name].query) if view.query else (view.path,)
                samples[f"{name}: on the server, first after a start"].append(dashboard.seconds(*request))
                samples[f"{name}: on the server"] += [dashboard.seconds(*request) for _ in range(2)]
    medians = {row: median(values) for row, values in sorted(samples.items())}
    return medians, {name: seen.scripts for name, seen in first.items()}


def _row(name: str, ours: float, theirs: float) -> list[str]:
    is_memory = name == "Idle memory"
    shown = (f"{x / 2**20:,.0f} MB" if is_memory else f"{x * 1000:,.0f} ms" for x in (ours, theirs))
    return [name, *shown, against(theirs / ours, {"Start to first page": 3, "Idle memory": 2}.get(name, 5))]


def _script_row(name: str, ours: dict[str, int], theirs: dict[str, int]) -> list[str]:
    charts = sum(size for url, size in ours.items() if "/vendor/plotly/" in url)
    own = sum(ours.values()) - charts
    shown = (f"{size / 1000:,.0f} KB" if size else "–" for size in (own, charts, sum(theirs.values())))
    return [name, *shown, "met" if own <= SCRIPT_TARGET else "missed"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rollouts", type=int, default=100_000, help=f"a multiple of {MODELS * TRIALS}")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    tasks = options.rollouts // (MODELS * TRIALS)
    home = dashboards.seeded_home({"models": MODELS, "tasks": tasks, "trials": TRIALS})
    folder = dashboards.copied_to_phoenix(home)
    ours, our_scripts = measure(lambda: dashboards.evalsite(home), OURS, OUR_OTHER_PAGES, options.repeats)
    theirs, their_scripts = measure(lambda: dashboards.phoenix(folder), THEIRS, {}, options.repeats)

    title = f"Viewing {MODELS * tasks * TRIALS:,} rollouts ({MODELS} models, {TRIALS} trials)"
    table(title, ["", "evalsite", "Phoenix", "Ratio"], [_row(n, ours[n], theirs[n]) for n in ours])
    print(
        f"\nMedians of {options.repeats}. On the server, ours is the whole page, and Phoenix's is only the "
        "query for its rows, without its charts. Memory is the sum of every process's RSS, our worker's too."
    )
    heads = ["Page", "evalsite", "and the chart bundle", "Phoenix", f"{SCRIPT_TARGET // 1000} KB"]
    rows = [_script_row(name, sizes, their_scripts.get(name, {})) for name, sizes in our_scripts.items()]
    table("Script on a page, gzipped", heads, rows)


if __name__ == "__main__":
    main()
