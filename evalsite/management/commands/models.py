import shlex
import shutil
from argparse import SUPPRESS, ArgumentParser
from dataclasses import asdict
from pathlib import Path
from typing import Any

from django.core.exceptions import ValidationError

from evalsite.management.base import Parser, Subcommand
from runs.agents import naming
from runs.models import ModelConfig
from tasks_app.errors import BadInput
from tasks_app.forms.fields import ValueField
from tasks_app.storable import storable

MAX_PROMPT_CHARACTERS = 1_000_000


class Command(Subcommand):
    help = "List, save, check and remove models."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--json", action="store_true")
        actions = parser.add_subparsers(dest="action", parser_class=Parser)

        listing = actions.add_parser("list", help="saved models, some hosted ones, and the baselines")
        listing.add_argument("--json", action="store_true", default=SUPPRESS)

        add = actions.add_parser("add", help="save a model, or a program: add command/NAME PROGRAM")
        add.add_argument("name", metavar="NAME")
        add.add_argument("model", metavar="MODEL", help="PROVIDER/ID, a saved name, or a command line")
        add.add_argument("arguments", nargs="*", metavar="ARGUMENT", help="a program's, after `--`")
        add.add_argument("--system-prompt", type=Path, metavar="FILE")
        add.add_argument("--param", nargs="+", action="extend", default=[], metavar="KEY=VALUE")
        add.add_argument(
            "--price",
            nargs="+",
            action="extend",
            default=[],
            metavar="KIND=USD",
            help="per million tokens: input, output, cache_read, cache_write",
        )
        add.add_argument("-b", "--base-url", default="", metavar="URL")
        add.add_argument("-k", "--key-var", default="", metavar="KEY_VAR")
        add.add_argument("--replace", action="store_true", help="overwrite a saved model of this name")

        check = actions.add_parser("check", help="make one short call")
        check.add_argument("name", metavar="MODEL")
        check.add_argument("-b", "--base-url", default="", metavar="URL")
        check.add_argument("-k", "--key-var", default="", metavar="KEY_VAR")

        remove = actions.add_parser("remove", help="forget a saved model; its runs are kept")
        remove.add_argument("name", metavar="NAME")

    def handle(self, *args: Any, **options: Any) -> None:
        match options["action"]:
            case "add":
                self.add(options)
            case "check":
                spec = naming.resolve(
                    options["name"], base_url=options["base_url"], key_var=options["key_var"]
                )
                self.stdout.write(naming.check_connection(spec))
            case "remove":
                self.remove(options["name"])
            case _:
                self.show(as_json=options["json"])

    def add(self, options: dict[str, Any]) -> None:
        config = _program(options) if options["name"].startswith("command/") else _api_model(options)
        config.params = config.params | _pairs(options["param"], "--param")
        if options["system_prompt"]:
            config.system_prompt = _read_prompt(options["system_prompt"])
        if options["price"]:
            config.price = _pairs(options["price"], "--price")
        spec = naming.checked(config)
        config.params, config.price = spec.params, spec.price

        config.pk = ModelConfig.objects.filter(name=config.name).values_list("pk", flat=True).first()
        if config.pk and not options["replace"]:
            raise BadInput(f"There is already a model {config.name!r}. Add --replace to overwrite it.")
        config.save()
        self.stdout.write(f"Saved {config.name}. Run it with: evalsite run TARGET -m {config.name}")

    def remove(self, name: str) -> None:
        for candidate in (name, f"command/{name}"):
            if ModelConfig.objects.filter(name=storable(candidate)).delete()[0]:
                self.stdout.write(f"Removed {candidate}.")
                return
        raise BadInput(f"There is no saved model {name!r}.")

    def show(self, *, as_json: bool) -> None:
        runs_as = {
            config.name: shlex.join(config.command) or f"{config.provider}/{config.model_id}"
            for config in ModelConfig.objects.all()
        }
        choices = naming.choices()
        if as_json:
            self.print_json([asdict(choice) | {"runs": runs_as.get(choice.name)} for choice in choices])
            return
        rows = [("Model", "Key", "Runs")]
        for choice in choices:
            key = choice.key_var if choice.has_key else f"{choice.key_var} (not set)"
            rows.append((choice.name, key, runs_as.get(choice.name, "")))
        # Never wrapped to the terminal's width, so that a name can be copied.
        name_width, key_width = (max(len(row[column]) for row in rows) for column in (0, 1))
        for name, key, runs in rows:
            self.stdout.write(f"{name:{name_width}}  {key:{key_width}}  {runs}".rstrip())


def _api_model(options: dict[str, Any]) -> ModelConfig:
    provider, model_id = naming.split(options["model"])
    if provider == "command" or options["arguments"]:
        raise BadInput("Give NAME and one MODEL. For a program: evalsite models add command/NAME PROGRAM")
    if provider:
        config = ModelConfig(provider=provider, model_id=model_id)
    else:
        config = ModelConfig.objects.get(name=naming.resolve(options["model"]).name)
    config.name = options["name"]
    if options["base_url"]:  # The key of the model that this one copies belongs to its old URL.
        config.base_url, config.key_var = options["base_url"], ""
    config.key_var = options["key_var"] or config.key_var
    return config


def _program(options: dict[str, Any]) -> ModelConfig:
    if options["base_url"] or options["key_var"]:
        raise BadInput("A program takes no -b or -k. Pass it variables with --param env=NAME,NAME.")
    try:
        argv = (
            [options["model"], *options["arguments"]]
            if options["arguments"]
            else shlex.split(options["model"])
        )
    except ValueError as error:
        raise BadInput(f"Cannot read the program's command line: {error}.") from None
    if not (argv and (program := shutil.which(argv[0]))):
        raise BadInput(f"There is no program {options['model']!r} that can be run.")
    # A worker may start in another folder, with another PATH.
    return ModelConfig(
        name=options["name"],
        provider="command",
        model_id=options["name"].removeprefix("command/"),
        command=storable([str(Path(program).absolute()), *argv[1:]]),
        params={"cwd": str(Path.cwd())},
    )


def _pairs(entries: list[str], option: str) -> dict[str, Any]:
    """Values are read as the admin reads them."""
    pairs = {}
    for entry in entries:
        key, equals, value = entry.partition("=")
        if not (key and equals):
            raise BadInput(f"{option} takes KEY=VALUE, not {entry!r}.")
        try:
            pairs[key] = value and ValueField().parse(value)
        except ValidationError as error:
            raise BadInput(f"{option} {key}: {error.message}") from None
    return storable(pairs)


def _read_prompt(path: Path) -> str:
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MAX_PROMPT_CHARACTERS + 1)
    except OSError as error:
        raise BadInput(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeError:
        raise BadInput(f"{path} is not UTF-8 text.") from None
    if "\x00" in text:
        raise BadInput(f"{path} is not UTF-8 text.")
    if len(text) > MAX_PROMPT_CHARACTERS:
        raise BadInput(f"{path} is longer than {MAX_PROMPT_CHARACTERS:,} characters.")
    if not text.strip():
        raise BadInput(f"{path} is empty.")
    return text.strip()
