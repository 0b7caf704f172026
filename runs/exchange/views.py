from codecs import BOM_UTF8

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_http_methods, require_safe

from runs.analysis.filters import Filter
from runs.exchange import bundle
from runs.exchange.exporting import Export, download
from runs.exchange.importing import import_results
from runs.models import Run
from tasks_app.errors import BadInput


@require_safe
def export(request: HttpRequest, run_id: int) -> StreamingHttpResponse:
    format = request.GET.get("format", "csv")
    chosen = Export.of(get_object_or_404(Run, pk=run_id), format, Filter.from_query(request.GET, run=[]))
    # What is downloaded from a page is opened in Excel, which needs the mark to read UTF-8.
    return download(request, chosen, start=BOM_UTF8 if format == "csv" else b"")


@require_http_methods(["GET", "HEAD", "POST"])
def import_run(request: HttpRequest) -> HttpResponse:
    typed = {field: request.POST.get(field, "") for field in ("name", "model")}
    if request.method != "POST":
        return render(request, "exchange/import.html")
    try:
        with bundle.of_uploads(request.FILES.getlist("file")) as files:
            imported = import_results(files, **typed, user=request.user)  # type: ignore[arg-type]
    except BadInput as error:
        return render(request, "exchange/import.html", {"problem": error, **typed}, status=400)
    messages.success(request, imported.sentence)
    return redirect(imported.run)
