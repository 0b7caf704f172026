"""django-unfold's settings. Its look comes from the dashboard's, in static/admin_extra/admin.css."""

from typing import Any

UNFOLD: dict[str, Any] = {
    "SITE_TITLE": "evalsite",
    "SITE_HEADER": "evalsite",
    "SHOW_VIEW_ON_SITE": False,
    "STYLES": ["/static/css/tokens.css", "/static/admin_extra/admin.css"],
    "SITE_FAVICONS": [{"rel": "icon", "href": "/static/favicon.svg"}],
}
