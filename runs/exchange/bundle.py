"""A file, a folder, a zip or an upload, seen alike as files by name."""

import sys
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import dataclass
from functools import cached_property, partial
from io import BufferedReader
from pathlib import Path
from typing import IO, Any

from runs.exchange import documents, limits
from tasks_app.errors import BadInput
from tasks_app.storable import storable

if sys.version_info >= (3, 14):
    import zipfile

    from compression.zstd import ZstdError
else:
    from backports.zstd import ZstdError, zipfile

RESULTS, METADATA = "results.jsonl", "metadata.json"
_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_ZSTANDARD)
_DAMAGE = (zipfile.BadZipFile, zlib.error, ZstdError, EOFError, NotImplementedError, OverflowError, OSError)

Opener = Callable[[], AbstractContextManager[IO[bytes]]]


@dataclass
class Bundle:
    name: str
    files: dict[str, Opener]
    folder: Path | None = None
    """Where the files are, if they were given as a folder."""

    def path_of(self, name: str) -> str:
        """One of its files, as a message names it."""
        return storable(str(self.folder / name)) if self.folder else name

    def inspect_logs(self) -> list[str]:
        return [name for name in sorted(self.files) if self._is_inspect_log(name)]

    def _is_inspect_log(self, name: str) -> bool:
        if not name.endswith(".json"):
            return name.endswith(".eval")
        with self._opened(name) as file:
            return b'"eval":' in file.read(200)

    def document(self, name: str) -> dict[str, Any]:
        with documents.at(name), self._opened(name) as file:
            return documents.read_document(file)

    def lines(self, name: str) -> Iterator[tuple[str, dict[str, Any]]]:
        with self._opened(name) as file:
            yield from documents.read_lines(file, name)

    @property
    def only(self) -> str:
        """The name of its one file, if it has just one."""
        return next(iter(self.files)) if len(self.files) == 1 else ""

    @cached_property
    def opening(self) -> dict[str, Any]:
        """The first line of its one file, which tells the formats apart."""
        if not self.only:
            return {}
        try:
            return next(self.lines(self.only), ("", {}))[1]
        except BadInput:
            if self.only.lower().endswith((".jsonl", ".ndjson")):
                raise
            return {}

    @contextmanager
    def _opened(self, name: str) -> Iterator[IO[bytes]]:
        with _readable(name), self.files[name]() as file:
            yield file


@contextmanager
def of_path(path: Path) -> Iterator[Bundle]:
    with ExitStack() as stack:
        with _readable(str(path)):
            if path.is_dir():
                found = {p.relative_to(path).as_posix(): p for p in run_files(path) or _logs(path)}
            elif path.is_file():
                found = {path.name: path}
                if path.name == RESULTS and path.with_name(METADATA).is_file():
                    found[METADATA] = path.with_name(METADATA)
            else:
                raise BadInput(f"There is no file or folder {path}.")
            size = sum(file.stat().st_size for file in found.values())
        files: dict[str, Opener] = {name: partial(_from_disk, file) for name, file in found.items()}
        folder = path if path.is_dir() else None
        yield _unpacked(Bundle(storable(path.resolve().name), files, folder), size, stack)


@contextmanager
def of_uploads(uploads: Sequence[Any]) -> Iterator[Bundle]:
    """`uploads` are Django's, which keeps large ones on disk."""
    if not uploads:
        raise BadInput("Choose a file to import.")

    def rewound(upload: Any) -> AbstractContextManager[IO[bytes]]:
        upload.seek(0)
        return nullcontext(upload.file)

    files: dict[str, Opener] = {storable(upload.name): partial(rewound, upload) for upload in uploads}
    if len(files) < len(uploads):
        raise BadInput("Two of the files have the same name. Zip their folders, or import one at a time.")
    with ExitStack() as stack:
        yield _unpacked(Bundle(next(iter(files)), files), sum(upload.size for upload in uploads), stack)


def _from_disk(path: Path) -> IO[bytes]:
    return path.open("rb")


def _logs(folder: Path) -> list[Path]:
    files: dict[str, Opener] = {p.name: partial(_from_disk, p) for p in folder.iterdir() if p.is_file()}
    return [folder / name for name in Bundle(folder.name, files).inspect_logs()]


def run_files(folder: Path) -> list[Path]:
    """Deep enough for `outputs/evals/ENV--MODEL/HASH/`, and no search of a whole disk."""
    patterns = ("*/" * depth + name for depth in range(5) for name in (RESULTS, METADATA))
    return sorted(path for pattern in patterns for path in folder.glob(pattern) if path.is_file())


def _unpacked(bundle: Bundle, size: int, stack: ExitStack) -> Bundle:
    _check_total(bundle.name, size)
    if not bundle.only:
        return bundle
    with _readable(bundle.name):
        file = stack.enter_context(bundle.files[bundle.only]())
        if file.read(2) != b"PK":
            return bundle
        archive = stack.enter_context(zipfile.ZipFile(file))
    members = [
        m for m in archive.infolist() if not m.filename.endswith("/") and "__MACOSX/" not in m.filename
    ]
    total = sum(member.file_size for member in members)
    _check_total(bundle.name, total)
    if total > max(limits.MAX_EXPANSION * size, limits.MB):
        raise BadInput(f"{bundle.name} unpacks to over {limits.MAX_EXPANSION} times its size, the limit.")
    if any(member.compress_type not in _METHODS or member.flag_bits & 1 for member in members):
        raise BadInput(f"{bundle.name} must be packed with deflate or Zstandard, and have no password.")

    def opened(member: Any) -> IO[bytes]:
        return BufferedReader(archive.open(member), documents.CHUNK)  # type: ignore[type-var]

    # Of two members with one name the later counts, as when Inspect tries a sample again.
    return Bundle(bundle.name, {member.filename: partial(opened, member) for member in members})


def _check_total(name: str, size: int) -> None:
    if size > limits.MAX_BYTES:
        raise BadInput(f"{name} holds more than the limit of {limits.MAX_BYTES // 2**30} GB.")


@contextmanager
def _readable(name: str) -> Iterator[None]:
    with documents.at(name):
        try:
            yield
        except _DAMAGE as error:
            cause = getattr(error, "strerror", None) or error
            raise BadInput(
                f"{name} cannot be read: {str(cause).rstrip('.') or 'it ends too soon'}."
            ) from None
