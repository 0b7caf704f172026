import json

import pytest

from runs.exchange import bundle
from runs.exchange.importing import import_results


@pytest.fixture
def imported(db):
    def imported(path, **options):
        with bundle.of_path(path) as files:
            return import_results(files, **options).run

    return imported


@pytest.fixture
def saved(tmp_path):
    """Write documents as a file, one a line."""

    def saved(name, *documents):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(json.dumps(document) + "\n" for document in documents))
        return path

    return saved


@pytest.fixture(autouse=True)
def own_screenshots(settings, tmp_path):
    """Run ids come back from test to test, and screenshots are filed by them."""
    settings.MEDIA_ROOT = tmp_path / "media"
