from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from runs.analysis import compare as analysis
from runs.analysis.charts import compare_charts
from runs.analysis.filters import Filter
from runs.models import Entry
from runs.web.inputs import whole_number
from runs.web.pairing import Pairing, latest_runs, other_shared_models, pair_runs
from tasks_app.errors import BadInput

OFFERED = 200
MOST_COMPARED = 50
MOST_TASKS_LISTED = 2000


def compare(request: HttpRequest) -> HttpResponse:
    """`?a=RUN:MODEL&b=RUN:MODEL&b=…`, or `?run=ID&run=ID`, or else the two latest runs."""
    chosen = Filter.from_query(request.GET)
    pairing = _named(request) or pair_runs(chosen.run or latest_runs())
    recent = Entry.objects.filter(run__done__gt=0).select_related("run").order_by("-run_id", "pk")[:OFFERED]
    picked = [pairing.baseline, *pairing.others] if pairing else []
    entries = sorted({*recent, *picked}, key=lambda entry: (-entry.run_id, entry.pk))
    context: dict[str, object] = {"pairing": pairing, "entries": entries}
    if pairing and pairing.others:
        limit = min(whole_number(request, "limit", 50 if len(pairing.others) == 1 else 8), MOST_TASKS_LISTED)
        narrowed = Filter.from_query(request.GET, run=[], model=[], entry=[])
        contrasts = analysis.compare(pairing.baseline, pairing.others, filter=narrowed, limit=limit)
        context |= {
            "contrasts": contrasts,
            "charts": compare_charts(contrasts) if len(contrasts) > 1 else [],
            "shared": other_shared_models(pairing),
            "filter": narrowed,
            "most": MOST_TASKS_LISTED if limit < MOST_TASKS_LISTED else None,
        }
    return render(request, "compare/compare.html", context)


def _named(request: HttpRequest) -> Pairing | None:
    if not request.GET.get("a"):
        return None
    names = list(dict.fromkeys(filter(None, request.GET.getlist("b"))))
    if len(names) > MOST_COMPARED:
        raise BadInput(f"Compare at most {MOST_COMPARED} models at once.")
    baseline = analysis.find_entry(request.GET["a"])
    return Pairing(baseline, [entry for entry in map(analysis.find_entry, names) if entry != baseline])
