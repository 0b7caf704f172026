"""Is it up, and is anything working?"""

from typing import Any

from django.db import DatabaseError
from django.db.models import F, Sum
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache

from runs.engine import leases
from runs.models import Run, Worker


@never_cache
def health(request: HttpRequest) -> HttpResponse:
    """Open to anyone, so it tells no more than a load balancer needs."""
    try:
        Worker.objects.exists()
    except DatabaseError:
        return JsonResponse({"status": "the database does not answer"}, status=503)
    return JsonResponse({"status": "ok"})


def workload() -> dict[str, Any]:
    rows = [
        (worker, leases.is_alive(worker)) for worker in leases.with_expiry(Worker.objects.order_by("name"))
    ]
    running = sum(worker.running for worker, alive in rows if alive)
    left = Run.objects.filter(status__in=Run.ACTIVE).aggregate(left=Sum(F("total") - F("done"), default=0))
    waiting = max(0, left["left"] - running)
    return {"workers": rows, "alive": sum(alive for _, alive in rows), "running": running, "waiting": waiting}


def workers(request: HttpRequest) -> HttpResponse:
    return render(request, "access/workers.html", workload())
