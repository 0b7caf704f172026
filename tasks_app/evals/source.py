"""Running a user's Python file, and saying where it went wrong."""

import hashlib
import sys
import threading
import traceback
from contextlib import redirect_stdout
from importlib.util import decode_source
from pathlib import Path
from types import ModuleType

from tasks_app.errors import BadInput

MAX_BYTES = 200_000
_one_at_a_time = threading.RLock()


def read_source(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise BadInput(f"{path} is over {MAX_BYTES // 1000} kB. Keep large data in a file beside it.")
        return decode_source(path.read_bytes())
    except OSError as error:
        raise BadInput(f"Cannot read {path}: {error.strerror}.") from None
    except (SyntaxError, UnicodeError):
        raise BadInput(f"{path} is not UTF-8 text.") from None


def source_digest(source: str) -> str:
    return hashlib.sha256(source.encode("utf-8", "replace")).hexdigest()


def run_source(source: str, path: Path) -> ModuleType:
    """Run `source` as if it were the file at `path`, which may have changed since."""
    module = ModuleType(f"_evalsite_{source_digest(source)[:16]}")
    module.__file__ = str(path.absolute())
    # Dataclasses and Pydantic look a class's module up by name.
    sys.modules[module.__name__] = module
    # Last, so that a file beside it cannot stand in for a library.
    folder = str(path.absolute().parent)
    sys.path.append(folder)
    try:
        # With --json, stdout holds the report alone.
        with _one_at_a_time, redirect_stdout(sys.stderr):
            exec(compile(source, module.__file__, "exec", dont_inherit=True), vars(module))
    finally:
        sys.path.remove(folder)
    return module


def explain(error: BaseException, path: Path) -> str:
    """One message: the file, its line that was running, and the error."""
    file = str(path.absolute())
    lines = [
        line for frame, line in traceback.walk_tb(error.__traceback__) if frame.f_code.co_filename == file
    ]
    text = str(error)
    if isinstance(error, SyntaxError) and error.filename == file:
        lines, text = [error.lineno or 1], error.msg
    place = f"{path}, line {lines[-1]}" if lines else str(path)
    return f"{place}: {type(error).__name__}: {' '.join(text.split())}".removesuffix(": ")
