from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from evalsite.management.base import Subcommand
from tasks_app.files import SUFFIXES, read_task_file
from tasks_app.files.authored import check_own_suite
from tasks_app.library import save_tasks
from tasks_app.wording import plural

HELP = "Store the tasks of a file as a suite."


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", type=Path, help=", ".join(SUFFIXES))
    parser.add_argument("--suite", metavar="NAME", help="by default, the file's name")


def handle(command: Subcommand, **options: Any) -> None:
    suite = options["suite"] or options["file"].stem
    check_own_suite(suite)
    tasks = save_tasks(suite, read_task_file(options["file"]))
    command.stdout.write(f"Stored {plural(len(tasks), 'task')} in the suite {suite}.")
