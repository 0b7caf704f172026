"""Answering a remote browser's requests for the bundled sites, which only this machine serves."""

import base64
from typing import Any

import httpx

from tasks_app.sites.hosts import is_bundled

SECONDS = 30


class SiteRelay:
    def __init__(self, port: int) -> None:
        self._port = port
        # A bare transport, since a client would keep cookies and so share carts between rollouts.
        self._transport = httpx.AsyncHTTPTransport()

    async def __call__(self, request: dict[str, Any]) -> dict[str, Any] | None:
        url = httpx.URL(request["url"])
        if url.scheme != "http" or not is_bundled(url.host):
            return None
        parts = request.get("postDataEntries", ())
        forwarded = httpx.Request(
            request["method"],
            url.copy_with(host="127.0.0.1", port=self._port),
            headers=httpx.Headers({**request["headers"], "Host": url.host}, encoding="utf-8"),
            content=b"".join(base64.b64decode(part.get("bytes", "")) for part in parts),
            extensions={"timeout": httpx.Timeout(SECONDS).as_dict()},
        )
        try:
            response = await self._transport.handle_async_request(forwarded)
            body = await response.aread()
        except httpx.HTTPError:
            return {"responseCode": 502}
        return {
            "responseCode": response.status_code,
            "responsePhrase": response.reason_phrase or "Unknown",
            "responseHeaders": [
                {"name": name, "value": value} for name, value in response.headers.multi_items()
            ],
            "body": base64.b64encode(body).decode(),
        }

    async def aclose(self) -> None:
        await self._transport.aclose()
