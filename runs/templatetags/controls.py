"""Links and forms that keep the rest of the view's URL."""

from typing import Any
from urllib.parse import parse_qsl

from django import template
from django.http import QueryDict
from django.templatetags.static import static
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

from runs.analysis.filters import Filter

register = template.Library()
FILTER_KEYS = [name for name in Filter.model_fields if name != "run"]


def _changed(context: template.Context, changes: dict[str, Any]) -> QueryDict:
    query = context["request"].GET.copy()
    for key, value in {"page": None, **changes}.items():
        query.setlist(key, [] if value is None else [value])
    return query


@register.simple_tag
def icon(name: str) -> SafeString:
    return format_html(
        '<svg class="icon" aria-hidden="true"><use href="{}#{}"/></svg>', static("icons.svg"), name
    )


@register.simple_tag(takes_context=True)
def link(context: template.Context, narrowing: str = "", /, **changes: Any) -> str:
    """This view from its first page, with a filter's query and other changes laid over it."""
    return f"?{_changed(context, {**dict(parse_qsl(narrowing)), **changes}).urlencode()}"


@register.simple_tag(takes_context=True)
def unfiltered(context: template.Context) -> str:
    return link(context, **dict.fromkeys(FILTER_KEYS))


@register.simple_tag(takes_context=True)
def carry(context: template.Context, *left_out: str) -> SafeString:
    """Hidden inputs for the URL's parameters that a form does not set itself."""
    dropped = [*left_out, *FILTER_KEYS] if "filters" in left_out else left_out
    pairs = (
        (key, value) for key, values in _changed(context, dict.fromkeys(dropped)).lists() for value in values
    )
    return format_html_join("", '<input type="hidden" name="{}" value="{}">', pairs)


@register.simple_tag(takes_context=True)
def sortable(context: template.Context, key: str, label: str, is_number: bool = False) -> SafeString:
    """A column's heading. Numbers sort from the largest at first."""
    sort = context["sort"]
    order = {key: "ascending", f"-{key}": "descending"}.get(sort)
    descends = order == "ascending" or (is_number and not order)
    return format_html(
        '<th scope="col" class="{}"{}><a href="{}">{}</a></th>',
        "number" if is_number else "",
        format_html(' aria-sort="{}"', order) if order else "",
        link(context, sort=f"-{key}" if descends else key),
        label,
    )
