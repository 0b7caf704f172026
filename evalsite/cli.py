"""The `evalsite` command. Each subcommand is a Django management command."""

import gc
import os
import sys

USAGE = """\
evalsite: which model should I use, at what cost, and how sure is that?

Start
  demo       Open the dashboard, and run the baselines on cart tasks
  serve      Serve the dashboard, with a worker
  doctor     Check the browser stack, and say which keys are set

Run
  run        Run models on a suite, a task, a category or a file of tasks
  resume     Carry on with a run, or retry its errors
  cancel     Cancel a run
  app-eval   Run or score research and coding tasks, with a results folder
  audit      Find the broken tasks of a suite with the baselines

Read
  runs       List the runs
  report     Print a run's figures
  compare    Say which of two models is better, and how sure that is
  rescore    Score a run again from its stored evidence
  import     Bring in results from verifiers, Inspect AI or an export
  export     Write a run as CSV, JSON Lines or another tool's format

Manage
  tasks      Start, import, register or generate tasks
  models     Save, list and remove models
  token      Print an API token
  users      Add accounts, set roles and print sign-in links
  worker     Run rollouts for the dashboard, on this machine or another
  delete     Delete a run with its screenshots
  backup     Write everything to one file
  restore    Fill an empty home from a backup

`evalsite COMMAND --help` tells more. Django's own commands work too.
"""


def main() -> None:
    arguments = sys.argv[1:]
    if arguments in ([], ["-h"], ["--help"], ["help"]):
        print(USAGE, end="")
        return
    if arguments in (["--version"], ["version"]):
        from importlib.metadata import version

        print(version("evalsite"))
        return

    # At its usual pace the collector walks every imported module again and again, and finds nothing.
    gc.set_threshold(20_000)
    os.environ["DJANGO_SETTINGS_MODULE"] = "evalsite.settings"
    import django
    from django.core.exceptions import ImproperlyConfigured
    from django.core.management import execute_from_command_line, get_commands

    try:
        django.setup()
    except (OSError, ValueError, ImproperlyConfigured) as error:
        _refuse(f"The settings cannot be used: {error}")
    if arguments[0] not in (*get_commands(), "help"):
        _refuse(f"There is no command {arguments[0]!r}. `evalsite --help` lists them.")
    try:
        execute_from_command_line(["evalsite", *arguments])
        sys.stdout.flush()
    except KeyboardInterrupt:
        sys.exit(1)
    except BrokenPipeError:  # As after `| head`. Python would complain again as it closes the stream.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)  # The command was cut short, perhaps before a gate was checked.


def _refuse(message: str) -> None:
    print(f"evalsite: {message}", file=sys.stderr)
    sys.exit(2)
