from runs.analysis import cache
from runs.analysis.labels import labels_of
from runs.analysis.overview import overview
from runs.analysis.search import texts_of
from runs.models import Run


def warm(run_id: int) -> None:
    """Write the cache files of a large run that has ended, so that even its first view is quick."""
    run = Run.objects.filter(pk=run_id).first()
    if run and cache.is_filed(run):
        overview(run)
        labels_of([run])
        texts_of(run)
