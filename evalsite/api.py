"""The root of the REST API. `evalsite.access` has checked the caller's role before any route is reached."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from ninja import NinjaAPI
from ninja.security import HttpBearer, django_auth

from runs.web.api import runs
from tasks_app.errors import BadInput


class Token(HttpBearer):
    def authenticate(self, request: HttpRequest, token: str) -> Any:
        return request.user if request.user.is_authenticated else None


api = NinjaAPI(title="evalsite", auth=[Token(), django_auth])
api.add_router("", runs.router)


@api.exception_handler(BadInput)
def bad_input(request: HttpRequest, error: BadInput) -> HttpResponse:
    return api.create_response(request, {"detail": str(error)}, status=400)
