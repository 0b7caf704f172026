"""The `evalsite` command, with one trivial tool given to prompt tasks. All else is the real path."""

import os

import django

os.environ["DJANGO_SETTINGS_MODULE"] = "evalsite.settings"
django.setup()

from evalsite.cli import main  # noqa: E402
from runs.agents.protocol import Tool  # noqa: E402
from runs.engine.conversation import ToolOutput, converse  # noqa: E402
from runs.kinds import kind_named  # noqa: E402


class Look:
    tools = [Tool("look", "Look at the page.", {"type": "object", "properties": {}})]

    async def call(self, name, arguments):
        return ToolOutput("x" * 500)


kind_named("prompt").play = lambda attempt: converse(attempt, toolbox=Look())
main()
