"""A backup is a zip file: each table as JSON Lines, the screenshots, and the migrations that they fit.

It restores into either database, and into any later release: the tables are filled at the backup's own
migrations, and then migrated like any other database.
"""

import json
import shutil
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath
from typing import Any

from django.apps import apps as current_apps
from django.conf import settings
from django.contrib.auth.models import User
from django.core.files import File
from django.core.files.storage import default_storage
from django.core.management.color import no_style
from django.db import IntegrityError, connection, models, transaction
from django.db.migrations.executor import MigrationExecutor
from django.utils import timezone

from evalsite.access.credentials import OWNER
from evalsite.management.base import migrate
from runs import screenshots
from runs.models import ModelConfig, Rollout, Run
from tasks_app import bulk
from tasks_app.errors import BadInput
from tasks_app.library import BUNDLED
from tasks_app.models import Suite, Task

FORMAT = "evalsite backup 1"
APPS = ("contenttypes", "auth", "admin", "evalsite", "tasks_app", "runs")


def back_up(path: Path) -> int:
    """Safe while runs are going. Return how many runs it holds."""
    if path.is_dir():
        raise BadInput(f"{path} is a folder. Name a file, such as {path / 'evals.zip'}.")
    draft = path.with_name(f"{path.name}.part")
    try:
        draft.touch(mode=0o600)
        with zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            with _snapshot():
                leaves = MigrationExecutor(connection).loader.graph.leaf_nodes()
                manifest = {"format": FORMAT, "migrations": [leaf for leaf in leaves if leaf[0] in APPS]}
                archive.writestr("manifest.json", json.dumps(manifest))
                for table in _tables(current_apps):
                    _write_table(archive, table)
                run_ids = list(Run.objects.values_list("pk", flat=True))
            for name in (name for run_id in run_ids for name in screenshots.paths(run_id)):
                with default_storage.open(name) as source, archive.open(zipfile.ZipInfo(name), "w") as copy:
                    shutil.copyfileobj(source, copy)
        draft.replace(path)
    except OSError as error:
        raise BadInput(f"Cannot write {path}: {error.strerror}.") from None
    finally:
        with suppress(OSError):
            draft.unlink()
    return len(run_ids)


@contextmanager
def _snapshot() -> Iterator[None]:
    """A transaction that only reads. `atomic` would take SQLite's write lock, and stall the workers."""
    with connection.cursor() as cursor:
        cursor.execute("BEGIN" if connection.vendor == "sqlite" else "BEGIN ISOLATION LEVEL REPEATABLE READ")
        try:
            yield
        finally:
            cursor.execute("ROLLBACK")


def _tables(apps: Any) -> list[type[models.Model]]:
    return [
        m
        for m in apps.get_models(include_auto_created=True)
        if m._meta.app_label in APPS and not m._meta.proxy
    ]


def _write_table(archive: zipfile.ZipFile, table: Any) -> None:
    fields = [field.attname for field in table._meta.concrete_fields]
    with archive.open(f"tables/{table._meta.db_table}.jsonl", "w", force_zip64=True) as file:
        file.write(f"{json.dumps(fields)}\n".encode())
        for rows in bulk.batched(table._base_manager.order_by("pk").values_list(*fields).iterator(), 500):
            file.write("".join(f"{json.dumps(row, default=str)}\n" for row in rows).encode())


def restore(path: Path) -> int:
    """Return how many runs it held. Those that were going come back stopped, so that nothing is spent."""
    own_tasks = Suite.objects.exclude(name__in=BUNDLED), Task.objects.filter(edited=True)
    if any(
        rows.exists()
        for rows in (Run.objects, ModelConfig.objects, User.objects.exclude(username=OWNER), *own_tasks)
    ):
        raise BadInput("This home holds data already. Restore into a new EVALSITE_HOME or an empty database.")
    try:
        with zipfile.ZipFile(path) as archive:
            _fill(archive)
    except OSError as error:
        raise BadInput(f"Cannot restore {path}: {error.strerror}.") from None
    except (zipfile.BadZipFile, zlib.error, IntegrityError, KeyError, TypeError, ValueError) as error:
        raise BadInput(f"{path} is damaged, or is not an evalsite backup: {error}") from None
    finally:
        migrate()
    shutil.rmtree(settings.HOME / "cache", ignore_errors=True)
    return Run.objects.count()


def _fill(archive: zipfile.ZipFile) -> None:
    manifest = json.loads(archive.read("manifest.json"))
    executor = MigrationExecutor(connection)
    targets = [(app, name) for app, name in manifest["migrations"]]
    if manifest["format"] != FORMAT or any(target not in executor.loader.graph for target in targets):
        raise BadInput("This backup comes from a later release of evalsite. Upgrade first.")
    executor.migrate(targets)
    apps = executor.loader.project_state(targets).apps
    tables = _tables(apps)
    # Keys are checked once, at the end. Row by row, SQLite scans a whole table for each.
    with connection.constraint_checks_disabled(), transaction.atomic(), connection.cursor() as cursor:
        for sql in connection.ops.sql_flush(no_style(), [table._meta.db_table for table in tables]):
            cursor.execute(sql)
        for table in tables:
            _read_table(archive, table)
        for sql in connection.ops.sequence_reset_sql(no_style(), tables):
            cursor.execute(sql)
        connection.check_constraints([table._meta.db_table for table in tables])
        _stop_runs(apps)
        for name in archive.namelist():
            if PurePosixPath(name).match("screenshots/*/*.jpg") and name.count("/") == 2 and ".." not in name:
                with archive.open(name) as file:
                    default_storage.save(name, File(file))


def _stop_runs(apps: Any) -> None:
    runs, rollouts, workers = (apps.get_model("runs", name).objects for name in ("Run", "Rollout", "Worker"))
    rollouts.filter(worker__isnull=False).update(state=Rollout.State.QUEUED, worker=None)
    workers.all().delete()
    runs.filter(status__in=Run.ACTIVE, source="").update(
        status=Run.Status.STOPPED, reason="It was going when the backup was made.", finished_at=timezone.now()
    )
    runs.update(owner="", revision=models.F("revision") + 1)


def _read_table(archive: zipfile.ZipFile, table: Any) -> None:
    by_name = {field.attname: field for field in table._meta.concrete_fields}
    with archive.open(f"tables/{table._meta.db_table}.jsonl") as file:
        fields = [by_name[name] for name in json.loads(next(file, b""))]
        special = [(i, f) for i, f in enumerate(fields) if isinstance(f, models.JSONField | models.DateField)]

        def prepared(line: bytes) -> list[Any]:
            row = json.loads(line)
            for index, field in special:
                row[index] = field.get_db_prep_save(field.to_python(row[index]), connection)
            return row

        bulk.insert(table, [field.column for field in fields], map(prepared, file))
