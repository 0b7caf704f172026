from typing import Any

from django.contrib.auth.models import User
from django.http import HttpRequest
from django.template.response import TemplateResponse
from unfold.admin import ModelAdmin


class Request(HttpRequest):
    """As the admin receives it: signed in."""

    user: User


class Admin(ModelAdmin):
    list_per_page = 50
    # Counting every row again, to show "of 100,000" beside a filtered count, is not worth the query.
    show_full_result_count = False

    def page(
        self, request: HttpRequest, template: str, *, status: int = 200, **context: Any
    ) -> TemplateResponse:
        context = {**self.admin_site.each_context(request), "opts": self.opts, **context}
        return TemplateResponse(request, f"admin/{template}.html", context, status=status)
