from collections.abc import Callable

from django.contrib.auth.models import AnonymousUser
from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse, JsonResponse

from evalsite.access.credentials import user_of_token
from evalsite.access.roles import OWN, Role, needed_for, role_of

# The admin's theme evaluates its own attributes, and its pages show no model's text.
ADMIN_POLICY = {"script-src": ["'self'", "'unsafe-eval'"]}


class AccessMiddleware:
    """One gate before every view, so that a new view is closed until the rules say otherwise."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        path = request.path_info
        scheme, _, token = request.headers.get("Authorization", "").partition(" ")
        # A token cannot make more tokens, or accounts.
        by_token = scheme.lower() == "bearer" and not path.startswith((*OWN, "/admin"))
        if by_token:
            request.user = user_of_token(token.strip()) or AnonymousUser()
            # No browser sends this header on its own, so there is no request to forge.
            request._dont_enforce_csrf_checks = True  # type: ignore[attr-defined]

        needed = needed_for(request.method or "", path)
        if needed and (role := role_of(request.user)) < needed:
            return _refuse(request, role, needed, as_json=by_token)
        response = self.get_response(request)
        if path.startswith("/admin/"):
            response._csp_update = ADMIN_POLICY  # type: ignore[attr-defined]
        return response


def _refuse(request: HttpRequest, role: Role, needed: Role, *, as_json: bool) -> HttpResponse:
    as_json = as_json or (request.path_info.startswith("/api/") and request.path_info != "/api/docs")
    if role == Role.STRANGER:
        if not as_json:
            return redirect_to_login(request.get_full_path())
        detail = "Send `Authorization: Bearer TOKEN`. `evalsite token` prints a token."
        return JsonResponse({"detail": detail}, status=401, headers={"WWW-Authenticate": "Bearer"})
    detail = f"This needs the {needed.label} role, and yours is {role.label}. An admin can change it."
    if as_json:
        return JsonResponse({"detail": detail}, status=403)
    raise PermissionDenied
