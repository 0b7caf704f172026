import psutil
import pytest

from runs.browser import pool
from runs.browser.session import open_session
from runs.errors import RolloutError
from tests.fakes.site import Served

pytestmark = pytest.mark.browser

PLANT = """async () => {
  document.cookie = "seen=1; max-age=600";
  localStorage.seen = sessionStorage.seen = window.name = "1";
  await new Promise((onsuccess) => Object.assign(indexedDB.open("seen"), {onsuccess}));
  await caches.open("seen");
  await (await navigator.storage.getDirectory()).getFileHandle("seen", {create: true});
  history.pushState({}, "", "#seen");
}"""
FIND = """async () => ({
  cookie: document.cookie.length, local: localStorage.length, session: sessionStorage.length,
  databases: (await indexedDB.databases()).length, caches: (await caches.keys()).length,
  files: (await Array.fromAsync((await navigator.storage.getDirectory()).keys())).length,
  name: name.length, history: history.length - 2,
})"""


def process_behind(cdp_url):
    flag = f"--remote-debugging-port={cdp_url.rpartition(':')[2]}"
    return next(child for child in psutil.Process().children(recursive=True) if flag in command_of(child))


def command_of(process):
    try:
        return " ".join(process.cmdline()).split()
    except psutil.Error:
        return []


def test_a_rollout_finds_nothing_that_the_last_one_left(serve, run, make_attempt):
    site = serve(
        {
            "/": '<script src="/kept.js"></script>',
            "/kept.js": Served(headers={"Cache-Control": "max-age=600"}),
        }
    )

    async def visit():
        async with open_session(make_attempt(), start_url=site.url) as session:
            before = await session.page.evaluate(FIND)
            await session.page.evaluate(PLANT)
            return session.cdp_url, before, await session.page.evaluate(FIND)

    first_browser, _, planted = run(visit())
    second_browser, found, _ = run(visit())
    assert first_browser == second_browser
    assert all(planted.values())
    assert not any(found.values())
    assert site.requested.count("/kept.js") == 2


def test_a_crashed_browser_is_replaced_and_a_used_one_recycled(serve, run, make_attempt, monkeypatch):
    site = serve({"/": "<button>Go</button>"})

    async def visit(*, crash=False):
        async with open_session(make_attempt(), start_url=site.url) as session:
            process = process_behind(session.cdp_url)
            if crash:
                process.kill()
            assert (await session.act('click "Go"')).success
            return process

    with pytest.raises(RolloutError) as raised:
        run(visit(crash=True))
    assert raised.value.kind == "browser"

    monkeypatch.setattr(pool, "ROLLOUTS_PER_BROWSER", 2)
    first, second, third = (run(visit()) for _ in range(3))
    assert first == second != third
    assert not first.is_running()


def test_another_agent_gets_a_guarded_browser_of_its_own(serve, run, make_attempt):
    site, outside = serve({"/": "<title>Home</title>"}), serve({"/": "Private"})

    async def visit():
        async with open_session(make_attempt(), start_url=site.url, own_browser=True) as session:
            await session.page.evaluate(f"fetch('{outside.url}').catch(() => location = '{outside.url}')")
            await session.settle()
            return process_behind(session.cdp_url), len(session.context.browser.contexts), session.page.url

    process, contexts, url = run(visit())
    assert (contexts, url, outside.requested) == (1, f"{site.url}/", [])
    assert not process.is_running()


def test_a_killed_worker_leaves_no_browser_and_no_profile(evalsite_cli, eventually, tmp_path_factory):
    temporary = tmp_path_factory.mktemp("t")
    with evalsite_cli.started("doctor", env={"TMPDIR": str(temporary), "PYTHONUNBUFFERED": "1"}) as worker:
        next(line for line in worker.stdout if "browser starts" in line)
        family = psutil.Process(worker.pid).children(recursive=True)
        assert len(family) > 3
        assert list(temporary.glob("playwright*"))
        worker.kill()
    eventually(lambda: not any(map(command_of, family)))
    assert not list(temporary.glob("playwright*"))
