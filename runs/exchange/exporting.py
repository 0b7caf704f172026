"""An export as a download, a file or a folder."""

import zipfile
from collections.abc import AsyncIterator, Iterable, Iterator
from dataclasses import dataclass
from io import RawIOBase
from pathlib import Path
from typing import Any

from asgiref.sync import sync_to_async
from django.core.handlers.asgi import ASGIRequest
from django.http import HttpRequest, StreamingHttpResponse
from django.utils.http import content_disposition_header

from runs.analysis.filters import Filter
from runs.exchange import formats
from runs.exchange.bundle import run_files
from runs.exchange.chosen import Chosen
from runs.models import Run
from tasks_app.errors import BadInput

CHUNK_BYTES = 256 * 1024


@dataclass(frozen=True)
class Export:
    chosen: Chosen
    format: formats.Writer

    @classmethod
    def of(cls, run: Run, format: str, filter: Filter) -> "Export":
        writer = formats.writer(format)
        return cls(Chosen(run, filter), writer)

    @property
    def file_name(self) -> str:
        return self.format.file_name.format(run=self.chosen.run.pk)

    def chunks(self) -> Iterator[bytes]:
        """The file, or a zip of the folder."""
        content = self.format.write(self.chosen)
        return _gathered(_zipped(content) if self.format.is_folder else content)

    def save(self, path: Path) -> Path:
        """Write it at `path`, and return where it is. A single file goes inside a folder that exists."""
        try:
            if self.format.is_folder and path.suffix != ".zip":
                # An import reads a folder's results as one run, so two exports would mix.
                if held := run_files(path):
                    raise BadInput(f"{path} already holds results, such as {held[0]}. Name a new folder.")
                for name, chunks in self.format.write(self.chosen):
                    _write(path / name, chunks)
            else:
                path = path / self.file_name if path.is_dir() else path
                _write(path, self.chunks())
        except OSError as error:
            raise BadInput(f"{path} cannot be written: {error.strerror}.") from None
        return path


def download(request: HttpRequest, export: Export, *, start: bytes = b"") -> StreamingHttpResponse:
    def chunks() -> Iterator[bytes]:
        yield start
        yield from export.chunks()

    # Given the other kind of iterator, either kind of server would read it all before sending any.
    content = _in_thread(chunks()) if isinstance(request, ASGIRequest) else chunks()
    headers = {"Content-Disposition": content_disposition_header(True, export.file_name)}
    return StreamingHttpResponse(content, content_type=export.format.media_type, headers=headers)


async def _in_thread(chunks: Iterator[bytes]) -> AsyncIterator[bytes]:
    while (chunk := await sync_to_async(lambda: next(chunks, None))()) is not None:
        yield chunk


def _write(path: Path, chunks: Iterable[bytes]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        file.writelines(chunks)


def _gathered(pieces: Iterable[bytes]) -> Iterator[bytes]:
    held = bytearray()
    for piece in pieces:
        held += piece
        if len(held) >= CHUNK_BYTES:
            yield bytes(held)
            held.clear()
    yield bytes(held)


class _Sink(RawIOBase):
    """It cannot seek, so `zipfile` writes each size after its member."""

    def __init__(self) -> None:
        self.held = bytearray()

    def write(self, data: Any) -> int:
        self.held += data
        return len(data)

    def take(self) -> bytes:
        held, self.held = self.held, bytearray()
        return bytes(held)


def _zipped(files: Iterable[tuple[str, Iterable[bytes]]]) -> Iterator[bytes]:
    sink = _Sink()
    with zipfile.ZipFile(sink, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, chunks in files:
            with archive.open(name, "w", force_zip64=True) as member:
                for chunk in chunks:
                    member.write(chunk)
                    yield sink.take()
    yield sink.take()
