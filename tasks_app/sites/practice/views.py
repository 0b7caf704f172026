"""The pages that the primitives run on. `other.test` serves them too, to make frames cross-site."""

import json
import mimetypes
from functools import cache
from typing import Any

from django.conf import settings
from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.template import TemplateDoesNotExist
from django.template.loader import get_template

from tasks_app import miniwob

ORDERS_A_PAGE = 8


def page(request: HttpRequest, name: str) -> HttpResponse:
    try:
        template = get_template(f"practice/{name}.html")
    except TemplateDoesNotExist:
        raise Http404 from None
    query = request.GET.get("q", "").strip()
    context = {
        **_content(),
        "query": query,
        "products": [item for item in _content()["products"] if query.lower() in item["name"].lower()],
        "orders": Paginator(_content()["orders"], ORDERS_A_PAGE).get_page(request.GET.get("page")),
    }
    return HttpResponse(template.render(context, request))


def miniwob_file(request: HttpRequest, path: str) -> HttpResponse:
    folder = miniwob.pages_folder()
    if folder is None or ".." in path or not (folder / path).is_file():
        raise Http404
    kind = mimetypes.guess_type(path)[0] or "application/octet-stream"
    return HttpResponse((folder / path).read_bytes(), content_type=f"{kind}; charset=utf-8")


@cache
def _content() -> dict[str, Any]:
    return json.loads((settings.FIXTURES / "primitives" / "content.json").read_bytes())
