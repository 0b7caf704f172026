"""Launching runs, and what can happen to them."""

from typing import Any, cast

from django.contrib.auth.models import User
from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from ninja import Router, Status

from runs import lifecycle
from runs.analysis.report import listing, report
from runs.launch import launch, plan_run
from runs.models import Run
from runs.options import RunRequest

router = Router(tags=["Runs"])


@router.get("/runs")
def list_runs(request: HttpRequest) -> list[dict[str, Any]]:
    runs = Run.objects.order_by("-pk").select_related("suite").prefetch_related("entries")
    return [listing(run) for run in runs[:100]]


@router.post("/runs", response={201: dict})
def launch_run(request: HttpRequest, body: RunRequest) -> Status:
    return Status(201, report(launch(plan_run(body), user=cast(User, request.user))))


@router.get("/runs/{run_id}")
def read_report(request: HttpRequest, run_id: int) -> dict[str, Any]:
    return report(get_object_or_404(Run, pk=run_id))


@router.post("/runs/{run_id}/cancel")
def cancel_run(request: HttpRequest, run_id: int) -> dict[str, Any]:
    run = get_object_or_404(Run, pk=run_id)
    lifecycle.cancel(run)
    return report(run)
