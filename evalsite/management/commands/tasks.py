from typing import Any

from django.core.management import CommandParser

from evalsite.management.base import Subcommand
from evalsite.management.tasks import generate, import_file, new, register

ACTIONS = {"new": new, "register": register, "import": import_file, "generate": generate}


class Command(Subcommand):
    help = "Write a starter eval, register Python, import a file of tasks, or generate cart tasks."

    def add_arguments(self, parser: CommandParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)
        for name, module in ACTIONS.items():
            module.add_arguments(actions.add_parser(name, help=module.HELP, description=module.HELP))

    def handle(self, **options: Any) -> None:
        ACTIONS[options["action"]].handle(self, **options)
