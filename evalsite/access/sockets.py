"""The gate before every WebSocket."""

import asyncio
from typing import Any
from urllib.parse import urlsplit

from channels.auth import AuthMiddlewareStack, get_user
from channels.db import database_sync_to_async
from channels.security.websocket import WebsocketDenier
from django.conf import settings

from evalsite.access.credentials import user_of_token
from evalsite.access.roles import Role, role_of

RECHECK_SECONDS = 15
"""A socket can outlast its sign-in, so it is asked again this often."""


def guarded(application: Any) -> Any:
    async def gate(scope: dict[str, Any], receive: Any, send: Any) -> None:
        if not (user := await _admitted(scope)):
            await WebsocketDenier()(scope, receive, send)
            return
        serving = asyncio.create_task(application({**scope, "user": user}, receive, send))
        try:
            while not (await asyncio.wait([serving], timeout=RECHECK_SECONDS))[0]:
                if not await _admitted(scope):
                    # The server answers with a disconnect, which lets the consumer clean up.
                    await send({"type": "websocket.close", "code": 4403})
                    break
            await serving
        finally:
            serving.cancel()

    return AuthMiddlewareStack(gate)


async def _admitted(scope: dict[str, Any]) -> Any:
    headers = {name.decode("latin-1"): value.decode("latin-1") for name, value in scope["headers"]}
    # Cookies ignore the port, so another server on this host is another origin too.
    origin = headers.get("origin")
    if origin is not None and origin != settings.PUBLIC_URL and _host(origin) != headers.get("host"):
        return None
    scheme, _, token = headers.get("authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        user = await database_sync_to_async(user_of_token)(token.strip())
    else:
        session = scope["session"]
        user = await get_user({"session": session.__class__(session.session_key)})
    return user if user and role_of(user) >= Role.VIEWER else None


def _host(origin: str) -> str:
    try:
        return urlsplit(origin).netloc
    except ValueError:
        return ""
