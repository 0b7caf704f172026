"""Serves every bundled site on one loopback port, inside the caller's event loop."""

import socket

import uvicorn
from uvicorn.lifespan.off import LifespanOff

from tasks_app.sites.application import application


class SiteServer:
    port: int

    def __init__(self) -> None:
        self._server: uvicorn.Server | None = None

    async def start(self) -> None:
        config = uvicorn.Config(
            application,
            interface="asgi3",
            ws="none",
            log_config=None,
            proxy_headers=False,
            server_header=False,
            # Longer than a browser keeps an idle connection, so that it never posts into one being closed.
            timeout_keep_alive=600,
            timeout_graceful_shutdown=1,
        )
        config.load()
        listener = socket.create_server(("127.0.0.1", 0))
        # asyncio turns Nagle's algorithm off only for sockets that it made itself.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.port = listener.getsockname()[1]
        # `Server.serve` would take over the process's signal handlers, so only its two ends are used.
        self._server = uvicorn.Server(config)
        self._server.lifespan = LifespanOff(config)
        await self._server.startup([listener])

    async def aclose(self) -> None:
        if self._server:
            server, self._server = self._server, None
            await server.shutdown()
