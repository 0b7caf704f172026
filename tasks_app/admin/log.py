"""Who changed what."""

from typing import Any

from django.contrib import admin
from django.contrib.admin.models import LogEntry
from django.http import HttpRequest
from django.utils.html import format_html

from tasks_app.admin.base import Admin


@admin.register(LogEntry)
class LogAdmin(Admin):
    list_display = ["action_time", "user", "subject", "what"]
    list_display_links = None
    list_select_related = ["user", "content_type"]
    search_fields = ["object_repr", "user__username"]
    ordering = ["-pk"]
    actions = None

    @admin.display(description="Subject")
    def subject(self, entry: LogEntry) -> str:
        url = None if entry.is_deletion() else entry.get_admin_url()
        return (
            format_html('<a class="link" href="{}">{}</a>', url, entry.object_repr)
            if url
            else entry.object_repr
        )

    @admin.display(description="Change")
    def what(self, entry: LogEntry) -> str:
        return "Deleted." if entry.is_deletion() else entry.get_change_message()

    def has_add_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    has_change_permission = has_delete_permission = has_add_permission
