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
    # A full disk or a kill can leave part of a file.
    if not default_storage.exists(path) or default_storage.size(path) != len(jpeg):
        default_storage.save(path, ContentFile(jpeg))
    return name


async def save(run_id: int, jpeg: bytes) -> str:
    try:
        return await asyncio.to_thread(store, run_id, jpeg)
    except Exception as error:  # Each storage has errors of its own, and none is the model's fault.
        raise FatalError("browser", f"A screenshot could not be stored: {error}") from error


def read(run_id: int, name: str) -> bytes:
    with default_storage.open(f"{folder(run_id)}/{name}") as file:
        return file.read()
