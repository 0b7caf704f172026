from pathlib import Path
from typing import Any

from django.core.management import CommandParser

from evalsite.management.base import Subcommand
from evalsite.management.printing import print_report
from runs.exchange import bundle
from runs.exchange.importing import import_results


class Command(Subcommand):
    help = "Import results from verifiers or Inspect AI, or an export."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("path", metavar="PATH", type=Path, help="A file, a folder or a zip.")
        parser.add_argument("--name", default="", help="The run's name.")
        parser.add_argument("--model", default="", help="The model, for results that do not name it.")
        parser.add_argument("--json", action="store_true", help="Print the report as JSON.")

    def handle(self, *args: Any, **options: Any) -> None:
        with bundle.of_path(options["path"]) as files:
            imported = import_results(files, name=options["name"], model=options["model"])
        (self.stderr if options["json"] else self.stdout).write(imported.sentence, style_func=str)
        print_report(self, imported.run, options["json"])
