from collections.abc import Callable
from functools import wraps
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import URLPattern, path, register_converter
from django.urls.converters import IntConverter, StringConverter

from runs.web.views import actions, compare, launcher, leaderboard, replay, results, run_list
from tasks_app.errors import BadInput


class Id(IntConverter):
    regex = "[0-9]{1,18}"


class ScreenshotName(StringConverter):
    regex = r"[0-9a-f]{32}\.jpg"


register_converter(Id, "pk")
register_converter(ScreenshotName, "screenshot")


def page(route: str, view: Callable[..., Any]) -> URLPattern:
    """A route that is named after its view, and shows bad input as a message."""

    @wraps(view)
    def guarded(request: HttpRequest, **parts: Any) -> HttpResponse:
        try:
            return view(request, **parts)
        except BadInput as error:
            return render(request, "bad_input.html", {"problem": error}, status=400)

    return path(route, guarded, name=view.__name__)


urlpatterns = [
    page("", run_list.run_list),
    page("runs/new/", launcher.launcher),
    page("runs/together/", results.together),
    page("runs/<pk:run_id>/", results.run),
    page("runs/<pk:run_id>/cancel/", actions.cancel),
    page("runs/<pk:run_id>/resume/", actions.resume),
    page("runs/<pk:run_id>/rescore/", actions.rescore),
    page("runs/<pk:run_id>/edit/", actions.edit),
    page("runs/<pk:run_id>/delete/", actions.delete),
    page("runs/<pk:run_id>/screenshots/<screenshot:name>", replay.screenshot),
    page("rollouts/<pk:rollout_id>/", replay.replay),
    page("rollouts/<pk:rollout_id>/events/", replay.raw_events),
    page("rollouts/<pk:rollout_id>/review/", replay.review),
    page("rollouts/<pk:rollout_id>/beside/<pk:other_id>/", replay.side_by_side),
    page("compare/", compare.compare),
    page("leaderboard/", leaderboard.leaderboard),
]
