from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.conf import settings

from evalsite.management.base import Subcommand
from tasks_app.errors import BadInput
from tasks_app.evals.names import checked_name

HELP = "Write a starter eval that runs as it is."


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "name", metavar="NAME", help="it is written to NAME.py, and may have a folder in front"
    )


def handle(command: Subcommand, **options: Any) -> None:
    path = Path(options["name"].removesuffix(".py") + ".py")
    try:
        checked_name(path.name.removesuffix(".py"))
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("x", encoding="utf-8") as file:
            file.write((settings.FIXTURES / "primitives" / "starter.py").read_text(encoding="utf-8"))
    except ValueError as error:
        raise BadInput(str(error)) from None
    except OSError as error:
        raise BadInput(f"Cannot write {path}: {error.strerror}.") from None
    command.stdout.write(f"Wrote {path}. Try it:\n\n  evalsite run {path} -m baseline/reference -r 1")
