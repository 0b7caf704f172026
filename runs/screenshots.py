"""Screenshots are files named by their content, in a folder for each run."""

import asyncio
import hashlib

from django.core.files.base import ContentFile
from django.core.files.storage import default_storage

from runs.errors import FatalError


def folder(run_id: int) -> str:
    return f"screenshots/{run_id}"


def paths(run_id: int) -> list[str]:
    try:
        return [f"{folder(run_id)}/{name}" for name in default_storage.listdir(folder(run_id))[1]]
    except FileNotFoundError:
        return []


def delete(run_id: int) -> None:
    for path in [*paths(run_id), folder(run_id)]:
        default_storage.delete(path)


def store(run_id: int, jpeg: bytes) -> str:
    """Return the name that events and evidence keep. The file is `folder(run_id)/name`."""
    name = f"{hashlib.sha256(jpeg).hexdigest()[:32]}.jpg"
    path = f"{folder(run_id)}/{name}"
    if not default_storage.exists(path):
        default_storage.save(path, ContentFile(jpeg))
    return name


async def save(run_id: int, jpeg: bytes) -> str:
    try:
        return await asyncio.to_thread(store, run_id, jpeg)
    except OSError as error:
        raise FatalError("browser", f"A screenshot could not be stored: {error.strerror}.") from error


def read(run_id: int, name: str) -> bytes:
    with default_storage.open(f"{folder(run_id)}/{name}") as file:
        return file.read()
