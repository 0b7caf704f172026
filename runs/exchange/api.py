"""The REST routes that bring results in and take them out."""

from typing import Any, Literal

from django.http import HttpRequest, StreamingHttpResponse
from ninja import File, Form, Query, Router, Status, UploadedFile
from pydantic import BaseModel, Field

from runs.analysis.filters import Filter
from runs.analysis.report import report
from runs.exchange import bundle, formats
from runs.exchange.exporting import Export, download
from runs.exchange.importing import import_results
from runs.exchange.ingest import ingest
from runs.web.api.inputs import user_of
from runs.web.api.reports import Report
from runs.web.api.runs import find_run

router = Router(tags=["Import and export"], exclude_unset=True)

_FILE = {"schema": {"type": "string", "format": "binary"}}
_MEDIA_TYPES = [writer.media_type.partition(";")[0] for writer in formats.WRITERS.values()]
_DOWNLOAD = {"description": "The file.", "content": {media_type: {} for media_type in _MEDIA_TYPES}}
_EXAMPLE = '{"id": "1", "model": "openai/gpt-5", "task": "checkout", "passed": true, "seconds": 12.5}'


class ExportQuery(Filter):
    format: Literal[tuple(formats.WRITERS)] = "jsonl"  # type: ignore[valid-type]


class Posted(BaseModel):
    run: int
    url: str
    status: str
    added: int
    repeated: int = Field(description="Rollouts that the run had already, which changed nothing.")
    total: int


@router.post("/imports", response={200: Report, 201: Report})
def import_run(
    request: HttpRequest, file: File[list[UploadedFile]], name: Form[str] = "", model: Form[str] = ""
) -> Any:
    """Import verifiers' results, an Inspect log or an export. It answers 200 if they were here already."""
    with bundle.of_uploads(file) as files:
        imported = import_results(files, name=name, model=model, user=user_of(request))
    return Status(201 if imported.is_new else 200, report(imported.run))


@router.get("/runs/{int:run_id}/export", openapi_extra={"responses": {200: _DOWNLOAD}})
def export_run(request: HttpRequest, run_id: int, query: Query[ExportQuery]) -> StreamingHttpResponse:
    """Stream the rollouts that the filter leaves. The verifiers layout comes as a zip."""
    filter = Filter(**query.model_dump(exclude={"format"}))
    return download(request, Export.of(find_run(run_id), query.format, filter))


@router.post(
    "/ingest",
    response=Posted,
    openapi_extra={"requestBody": {"content": {"application/x-ndjson": _FILE | {"example": _EXAMPLE}}}},
)
def post_rollouts(request: HttpRequest, run: str, suite: str = "", done: bool = False) -> Any:
    """Add rollouts, one JSON object a line, to the run of this name. Posting one again adds nothing.

    The first post makes the run. It stays live until a post says `done`.
    """
    posted = ingest(request, name=run, suite=suite, done=done, user=user_of(request))  # type: ignore[arg-type]
    return {
        "run": posted.run.pk,
        "url": request.build_absolute_uri(posted.run.get_absolute_url()),
        "status": posted.run.status,
        "added": posted.added,
        "repeated": posted.repeated,
        "total": posted.run.total,
    }
