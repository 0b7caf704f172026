from typing import Any

from django.core.management import CommandParser

from evalsite import server
from evalsite.management.base import Subcommand


class Command(Subcommand):
    help = "Serve the dashboard, with a worker, and print a sign-in link."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--host", default=server.LOOPBACK, help="default: %(default)s")
        parser.add_argument("--port", type=int, help=f"default: {server.DEFAULT_PORT}, or a free one")
        parser.add_argument("--no-browser", action="store_true", help="do not open the link")

    def handle(self, *, host: str, port: int | None, no_browser: bool, **options: Any) -> None:
        server.serve(server.listen(host, port), open_browser=not no_browser, then=self.first_page())

    def first_page(self) -> str:
        return ""
