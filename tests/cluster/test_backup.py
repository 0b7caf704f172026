import json
import zipfile

import pytest
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.core.management import call_command

from evalsite.access import credentials
from evalsite.backup import restore
from runs import lifecycle, screenshots
from runs.analysis.report import report
from runs.models import Run
from tasks_app.errors import BadInput


def test_a_backup_moves_between_sqlite_and_this_database_whole(shared_cli, evalsite_cli, make_run):
    run = make_run({"a": ["PF", "PE"], "b": ["FF", "PP"]}, tags=["ünï"])
    going = make_run({"a": ["PQ"]})
    picture = screenshots.store(run.pk, b"picture")
    token = credentials.new_token(credentials.owner(), "mine")
    expected = json.loads(json.dumps(report(run)))

    assert shared_cli("backup", "there.zip").returncode == 0
    assert evalsite_cli("restore", "there.zip").stdout == "Restored 2 runs.\n"
    assert json.loads(evalsite_cli("report", run.pk, "--json").stdout) == expected
    assert evalsite_cli("backup", "back.zip").returncode == 0
    screenshots.delete(run.pk)
    call_command("flush", interactive=False)
    assert shared_cli("restore", "back.zip").stderr == ""

    restored = Run.objects.get(pk=run.pk)
    assert json.loads(json.dumps(report(restored))) == expected
    assert (restored.tags, restored.created_at) == (["ünï"], run.created_at)
    assert screenshots.read(run.pk, picture) == b"picture"
    assert credentials.user_of_token(token).username == "owner"
    assert Run.objects.get(pk=going.pk).status == "stopped"
    assert make_run(passed=1).pk > going.pk


def test_restoring_never_overwrites(make_run, tmp_path):
    make_run(passed=1)
    with pytest.raises(BadInput, match="holds data already"):
        restore(tmp_path / "any.zip")


@pytest.mark.parametrize(
    ("manifest", "cause"),
    [
        ("{", "damaged"),
        ("[]", "damaged"),
        ('{"format": "evalsite backup 1", "migrations": [["runs", "9999"]]}', "later release"),
    ],
)
def test_a_file_that_is_no_backup_of_ours_is_refused(db, tmp_path, manifest, cause):
    with zipfile.ZipFile(tmp_path / "other.zip", "w") as archive:
        archive.writestr("manifest.json", manifest)
    with pytest.raises(BadInput, match=cause):
        restore(tmp_path / "other.zip")


@pytest.fixture(params=["folder", "s3"])
def storage(request, settings, monkeypatch):
    if request.param == "folder":
        yield
        return
    import boto3
    from moto.server import ThreadedMotoServer

    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    address = "http://{}:{}".format(*server.get_host_and_port())
    for name, value in {
        "ENDPOINT_URL": address,
        "ACCESS_KEY_ID": "a",
        "SECRET_ACCESS_KEY": "b",
        "DEFAULT_REGION": "us-east-1",
    }.items():
        monkeypatch.setenv(f"AWS_{name}", value)
    boto3.client("s3").create_bucket(Bucket="shots")
    bucket = {"BACKEND": "storages.backends.s3.S3Storage", "OPTIONS": {"bucket_name": "shots"}}
    settings.STORAGES = settings.STORAGES | {"default": bucket}
    yield
    server.stop()


def test_deleting_a_run_deletes_its_screenshots_and_no_others(storage, make_run):
    gone, kept = make_run(passed=1), make_run(passed=1)
    gone_id = gone.pk
    name, _ = (screenshots.store(run.pk, b"same picture") for run in (gone, kept))

    lifecycle.delete(gone)

    assert screenshots.paths(gone_id) == []
    assert screenshots.read(kept.pk, name) == b"same picture"
    assert list(Run.objects.all()) == [kept]


def test_half_a_screenshot_is_written_again(storage):
    name = screenshots.store(1, b"whole picture")
    default_storage.save(f"{screenshots.folder(1)}/{name}", ContentFile(b"whole"))

    assert screenshots.read(1, screenshots.store(1, b"whole picture")) == b"whole picture"
