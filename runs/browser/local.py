"""Starting Chromium on this machine.

Playwright owns the process and talks to it over a pipe. When the worker dies, however it dies,
that pipe closes, and the browser and its profile go with it.
"""

import asyncio
import hashlib
import os
import socket
from contextlib import AsyncExitStack

from stagehand import local_browser
from stagehand.extension_assets import extension_directory

from runs.browser.chromium import find_chromium, uses_sandbox
from runs.browser.guard import Guard
from runs.browser.link import Link
from runs.browser.seat import HEIGHT, START_SECONDS, WIDTH, Seat, close_quietly, start_playwright
from tasks_app.sites.hosts import HOSTS

NOWHERE = "http://nowhere.invalid"
"""A proxy that cannot be reached. It gets Chromium's calls home, and whatever leaves a bundled site."""
BUNDLED = ",".join(HOSTS)

# Chromium heeds only the last --disable-features, so this repeats those of Playwright's that matter.
DISABLED_FEATURES = (
    "AimEnabled",
    "AutofillServerCommunication",
    "AvoidCorsURLLoaderRestartOnRedirect",
    "AvoidUnnecessaryBeforeUnloadCheckSync",
    "BackForwardCache",
    "DestroyProfileOnBrowserClose",
    "HttpsFirstBalancedModeAutoEnable",
    "HttpsUpgrades",
    "InitialWebUI",
    "LensOverlay",
    "MediaRouter",
    "NetworkTimeServiceQuerying",
    "OptimizationHints",
    "PaintHolding",
    "PreconnectToSearch",
    "RenderDocument",
    "SpareRendererForSitePerProcess",
    "Translate",
    "WebUIOmniboxAimPopup",
    "WebUIOmniboxFullPopup",
    "WebUIOmniboxPopup",
    "WebUIReloadButton",
)


async def launch(stack: AsyncExitStack, *, sites_port: int, proxy: str = NOWHERE, stagehand: bool) -> Seat:
    """Start a browser that lasts until `stack` closes. The seat is in its default context."""
    port = _free_port()
    async with asyncio.timeout(START_SECONDS):
        playwright = await start_playwright(stack)
        context = await playwright.chromium.launch_persistent_context(
            "",
            executable_path=find_chromium(),
            args=flags(port=port, sites_port=sites_port, proxy=proxy),
            ignore_default_args=["--disable-extensions"],
            chromium_sandbox=uses_sandbox(),
            env={name: value for name, value in os.environ.items() if not name.endswith("_KEY")},
            viewport={"width": WIDTH, "height": HEIGHT},
            accept_downloads=False,
            handle_sigint=False,
        )
        stack.push_async_callback(close_quietly, context.close)
        assert context.browser
        cdp = await context.browser.new_browser_cdp_session()
        seat = Seat(context, Guard(cdp), None, f"http://127.0.0.1:{port}")
        await seat.guard.start()
        if stagehand:
            # Stagehand would load it too, but not for the fresh contexts, which count as incognito.
            await cdp.send("Extensions.loadUnpacked", {"path": _extension_path(), "enableInIncognito": True})
            seat.link = Link(await local_browser.connect(cdp_url=seat.cdp_url))
            stack.push_async_callback(close_quietly, seat.link.aclose)
            await seat.link.start()
    return seat


def flags(*, port: int, sites_port: int, proxy: str = NOWHERE) -> list[str]:
    names = [f"MAP {host} 127.0.0.1:{sites_port}" for host in HOSTS]
    return [
        f"--remote-debugging-port={port}",
        # The extension dials the debugging port. No web page may.
        f"--remote-allow-origins={_extension_origin()}",
        "--enable-unsafe-extension-debugging",
        f"--host-resolver-rules={','.join(names)},MAP *.invalid ~NOTFOUND",
        f"--proxy-server={proxy}",
        f"--proxy-bypass-list=<-loopback>,ws://127.0.0.1:{port},{BUNDLED}",
        "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
        "--disable-gpu",
        # A scroll must have ended when its action returns.
        "--disable-smooth-scrolling",
        "--animation-duration-scale=0",
        f"--disable-features={','.join(DISABLED_FEATURES)}",
    ]


def _extension_path() -> str:
    return str(extension_directory().resolve())


def _extension_origin() -> str:
    """Chromium names an unpacked extension by the hash of its path, in the digits a to p."""
    digest = hashlib.sha256(os.fsencode(_extension_path())).hexdigest()[:32]
    return "chrome-extension://" + "".join(chr(ord("a") + int(digit, 16)) for digit in digest)


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]
