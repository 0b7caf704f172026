"""Who may do what. Pages, the API, the WebSocket and screenshots all answer to `needed_for`."""

from enum import IntEnum
from typing import Any

from django.contrib.auth.models import User
from django.http import HttpRequest


class Role(IntEnum):
    STRANGER = 0
    VIEWER = 1
    MEMBER = 2
    ADMIN = 3

    @property
    def label(self) -> str:
        return self.name.lower()


ACCOUNT_ROLES = {role.label: role for role in Role if role}
PUBLIC = ("/healthz", "/sign-in/", "/sign-in/link/")
OWN = ("/account/", "/sign-out/")
ADMIN_WRITES = ("/api/tasks", "/api/suites", "/api/models")


def role_of(user: Any) -> Role:
    """Roles are Django's own two flags, so knowing one costs no query."""
    if not user.is_active:
        return Role.STRANGER
    return Role.ADMIN if user.is_superuser else Role.MEMBER if user.is_staff else Role.VIEWER


def give(user: User, role: Role) -> None:
    user.is_superuser, user.is_staff = role == Role.ADMIN, role >= Role.MEMBER


def needed_for(method: str, path: str) -> Role:
    """Whatever is not listed needs sign-in to read, and a member to change."""
    if path in PUBLIC:
        return Role.STRANGER
    if path.startswith("/admin"):
        return Role.ADMIN
    if method in ("GET", "HEAD", "OPTIONS") or path.startswith(OWN):
        return Role.VIEWER
    return Role.ADMIN if path.startswith(ADMIN_WRITES) else Role.MEMBER


def template_context(request: HttpRequest) -> dict[str, Any]:
    role = role_of(request.user) if hasattr(request, "user") else Role.STRANGER
    return {"role": role.label, "can_launch": role >= Role.MEMBER, "can_edit": role >= Role.ADMIN}
