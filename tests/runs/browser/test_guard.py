"""`outside` stands for the dashboard, or any other server that the task does not name."""

import httpx
import pytest

from runs.browser.session import open_session
from tests.fakes.site import Served, redirect

pytestmark = pytest.mark.browser


@pytest.fixture
def outside(serve):
    return serve({"/": "<h1>Private</h1>"})


def test_navigate_opens_nothing_outside_the_task(serve, use_tools, outside, tmp_path):
    (tmp_path / "notes.txt").write_text("private")
    site = serve({"/": "Home", "/away": redirect(outside.url), "/twice": redirect("/away")})
    urls = [
        (tmp_path / "notes.txt").as_uri(),
        "chrome://version",
        f"view-source:{site.url}",
        "javascript:document.write(1)",
        "http://other.test/",
        outside.url,
        f"//{outside.host}/",
        f"http://{outside.host}\\@{site.host}/",
        "/away",
        "/twice",
    ]
    outputs = use_tools(site.url, *[("navigate", url) for url in urls])
    for url, output in zip(urls, outputs, strict=True):
        assert output.text.startswith(f"Error navigating to {url}: ")
        assert output.page["url"] == f"{site.url}/"
    assert "is outside this task" in outputs[-1].text
    assert outside.requested == []


def test_links_forms_and_popups_open_nothing_outside_the_task(serve, use_tools, outside, tmp_path):
    (tmp_path / "notes.txt").write_text("private")
    home = f"""<a href="{outside.url}">Link</a> <a href="/away">Redirect</a>
        <a href="{outside.url}" target="_blank">Tab</a> <a href="/away" target="_blank">Bounce</a>
        <button onclick="window.open('{outside.url}')">Popup</button>
        <form action="{outside.url}" method="post"><button>Form</button></form>
        <a href="{(tmp_path / "notes.txt").as_uri()}">File</a>"""
    site = serve({"/": home, "/away": redirect(outside.url)})
    names = ["Link", "Redirect", "Tab", "Bounce", "Popup", "Form", "File"]
    *clicks, last = use_tools(site.url, *[("act", f'click "{name}"') for name in names], ("observe", "links"))
    for output in clicks[:-1]:
        assert output.text.startswith("Failed: The page was not opened: ")
    assert last.page["url"] == f"{site.url}/"
    assert outside.requested == []


def test_a_live_checkout_is_never_reached(serve, use_tools):
    site = serve({"/": '<a href="/en-gb/checkout">Pay</a>', "/cart/11:1": redirect("/checkouts/cn/abc")})
    outputs = use_tools(
        site.url, ("act", 'click "Pay"'), ("navigate", "/cart/11:1"), ("navigate", "/checkout")
    )
    assert all("the checkout is outside this task" in output.text for output in outputs)
    assert not [path for path in site.requested if "checkout" in path]


def test_a_host_that_the_task_lists_is_open(serve, use_tools, outside):
    (output,) = use_tools(serve({"/": "Home"}).url, ("navigate", outside.url), hosts=[outside.host])
    assert output.page["url"] == f"{outside.url}/"


@pytest.mark.parametrize("bundled", [True, False])
def test_a_page_cannot_reach_this_machine(serve, run, make_attempt, outside, bundled):
    port = outside.host.partition(":")[2]
    start_url = "http://kinetiq.test/" if bundled else serve({"/": "Home"}).url
    attempt_all = """async ([urls, socket]) => {
        document.body.insertAdjacentHTML("beforeend", `<iframe src="${urls[0]}"></iframe>`);
        const opened = new Promise((onopen, onerror) =>
            Object.assign(new WebSocket(socket), {onopen, onerror}));
        const tries = [...urls.map((url) => fetch(url, {mode: "no-cors"})), opened];
        return (await Promise.allSettled(tries)).map((each) => each.status);
    }"""

    async def play():
        async with open_session(make_attempt(), start_url=start_url) as session:
            version = f"{session.cdp_url}/json/version"
            socket = httpx.get(version, trust_env=False).json()["webSocketDebuggerUrl"]
            urls = [outside.url, f"http://localhost:{port}", f"http://points-here.example:{port}", version]
            results = await session.page.evaluate(attempt_all, [urls, socket])
            await session.settle()
            return results

    assert run(play()) == ["rejected"] * 5
    assert outside.requested == []


def test_chromium_calls_nobody_on_its_own(serve, use_tools, dialled):
    form = '<form><input name="email" aria-label="Email"><input type="password"></form>'
    site = serve({"/": Served(form, delay=0.3)})
    use_tools(site.url, ("act", 'type "a@shop.example" into the "Email" textbox'), ("navigate", "/missing"))
    assert set(dialled) == {"127.0.0.1"}
