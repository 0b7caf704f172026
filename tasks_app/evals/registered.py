"""The Python that may run. Only the command line registers any, so a page or an upload cannot add code."""

from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any

from tasks_app.errors import BadInput
from tasks_app.evals.source import explain, read_source, run_source, source_digest
from tasks_app.models import RegisteredCode

VerifierFunction = Callable[[dict[str, Any]], tuple[Any, Any, Any]]


def register_eval(path: Path | str) -> None:
    """Let the file's present source run. Its earlier sources stay registered, for the runs that use them."""
    path = Path(path).absolute()
    RegisteredCode.objects.update_or_create(
        use=RegisteredCode.Use.EVAL, name=source_digest(read_source(path)), defaults={"path": str(path)}
    )


def eval_path(source: str) -> Path:
    """The file from which this source was registered."""
    code = RegisteredCode.objects.filter(use=RegisteredCode.Use.EVAL, name=source_digest(source)).first()
    if code is None:
        raise BadInput("Its source is neither bundled nor registered. Use `evalsite tasks register FILE.py`.")
    return Path(code.path)


def register_verifier(target: str, name: str = "") -> str:
    """Register `FILE.py:FUNCTION`, and return the name for a task's `verifier_path`."""
    file, _, function = target.rpartition(":")
    path = Path(file).absolute()
    _function(read_source(path), path, function)
    name = name or f"{path.stem}.{function}"
    if len(name) > 500:
        raise BadInput("A verifier's name has at most 500 characters.")
    RegisteredCode.objects.update_or_create(
        use=RegisteredCode.Use.VERIFIER, name=name, defaults={"path": f"{path}:{function}"}
    )
    return name


def verifier_function(name: str) -> VerifierFunction:
    """The function as its file has it now, so that a mended verifier can score a run again."""
    code = RegisteredCode.objects.filter(use=RegisteredCode.Use.VERIFIER, name=name).first()
    if code is None:
        raise BadInput(
            f"No verifier function is registered as {name!r}. Use `evalsite tasks register FILE.py:FUNCTION`."
        )
    file, _, function = code.path.rpartition(":")
    return _function(read_source(Path(file)), Path(file), function)


@lru_cache(maxsize=64)
def _function(source: str, path: Path, name: str) -> VerifierFunction:
    try:
        function = getattr(run_source(source, path), name, None)
    except (Exception, SystemExit) as error:
        raise BadInput(explain(error, path)) from None
    if not callable(function):
        raise BadInput(f"{path} has no function named {name!r}.")
    return function
