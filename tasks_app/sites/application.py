"""The bundled sites as one ASGI application, apart from the dashboard's URLs and middleware.

Views run on the event loop itself. They touch no database and take a millisecond or two, which is less
than Django's own handler spends on passing a request between threads. A view that waits is `async def`.
"""

import inspect
import io
import logging
import mimetypes
from collections.abc import Awaitable, Callable, MutableMapping
from functools import lru_cache
from typing import Any

from django.conf import settings
from django.core.exceptions import BadRequest, SuspiciousOperation
from django.core.handlers.asgi import ASGIRequest
from django.http import Http404, HttpResponse, HttpResponseBase
from django.urls import resolve, set_urlconf

from tasks_app.sites.hosts import URLCONFS

logger = logging.getLogger(__name__)

Message = MutableMapping[str, Any]
MAX_BODY_BYTES = 1 << 20
STATIC_FOLDERS = ("shops", "practice")


class SiteRequest(ASGIRequest):
    def get_host(self) -> str:
        # ALLOWED_HOSTS is the dashboard's. Here the host has been matched against the bundled names.
        return self.META.get("HTTP_HOST", "").lower()


async def application(
    scope: Message, receive: Callable[[], Awaitable[Message]], send: Callable[[Message], Awaitable[None]]
) -> None:
    body = bytearray()
    more = True
    while more and len(body) <= MAX_BODY_BYTES:
        message = await receive()
        if message["type"] == "http.disconnect":
            return
        body += message.get("body", b"")
        more = message.get("more_body", False)
    if len(body) > MAX_BODY_BYTES:
        response: HttpResponseBase = _plain("The request is too large.", 413)
    else:
        response = await _respond(SiteRequest(scope, io.BytesIO(body)))
    content = response.getvalue()
    response["Content-Length"] = len(content)
    headers = [*response.items(), *(("Set-Cookie", c.OutputString()) for c in response.cookies.values())]
    encoded = [(name.encode("ascii"), value.encode("latin1")) for name, value in headers]
    await send({"type": "http.response.start", "status": response.status_code, "headers": encoded})
    await send({"type": "http.response.body", "body": content})


async def _respond(request: SiteRequest) -> HttpResponseBase:
    urlconf = URLCONFS.get(request.get_host().partition(":")[0])
    if urlconf is None:
        return _plain("No bundled site has this name.", 404)
    try:
        if request.path.startswith("/static/"):
            content, kind = _static(request.path.removeprefix("/static/"))
            return HttpResponse(content, content_type=kind, headers={"Cache-Control": "max-age=3600"})
        set_urlconf(urlconf)
        match = request.resolver_match = resolve(request.path_info, urlconf)
        response = match.func(request, *match.args, **match.kwargs)
        if inspect.isawaitable(response):
            response = await response
        return response.render() if hasattr(response, "render") else response
    except Http404:
        return _plain("Not found.", 404)
    except (BadRequest, SuspiciousOperation):
        return _plain("Bad request.", 400)
    except Exception:
        logger.exception("A bundled site failed on %s", request.path)
        return _plain("The site failed.", 500)
    finally:
        set_urlconf(None)


@lru_cache(maxsize=256)
def _static(name: str) -> tuple[bytes, str]:
    root = settings.ASSETS / "static"
    try:
        path = (root / name).resolve()
        if any(path.is_relative_to((root / folder).resolve()) for folder in STATIC_FOLDERS):
            return path.read_bytes(), mimetypes.guess_type(name)[0] or "application/octet-stream"
    except (OSError, ValueError):
        pass
    raise Http404


def _plain(text: str, status: int) -> HttpResponse:
    return HttpResponse(text, status=status, content_type="text/plain")
