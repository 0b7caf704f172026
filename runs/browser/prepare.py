"""What is checked and chosen for browser tasks before a run is stored."""

import os
from dataclasses import replace

from runs.agents import naming
from runs.agents.protocol import ModelSpec
from runs.agents.registry import PROVIDERS
from runs.browser.bounds import BLANK, Bounds
from runs.browser.chromium import find_chromium
from runs.browser.placement import KEY_VAR, hosts_of, proxy_settings, uses_browserbase
from runs.models import ModelConfig
from runs.plan import Plan, Terminal
from tasks_app.errors import BadInput
from tasks_app.spec import TaskSpec

DEFAULT_GROUNDER = "anthropic/claude-haiku-4-5"
LEXICAL = "baseline/lexical"
AGENT_KINDS = ("cart", "browse", "miniwob")
GROUNDER_KINDS = ("primitive", "python")


def require_browser(plan: Plan) -> None:
    options = plan.request.options
    if options.browser == "browserbase" and not os.environ.get(KEY_VAR):
        raise BadInput(f"Browserbase needs a key. Set {KEY_VAR} in the environment or in .env.")
    tasks = [task for task in plan.tasks if task.kind in AGENT_KINDS + GROUNDER_KINDS]
    remote = [task for task in tasks if uses_browserbase(options, task, _bounds(task))]
    if len(remote) < len(tasks):
        find_chromium()
    for task in remote:
        try:
            proxy_settings(options, task)
        except ValueError as error:
            raise BadInput(f"Task {task.name}: {error}.") from None


def assign_grounders(plan: Plan) -> None:
    """For tasks where the model under test calls the four tools, and another model resolves them."""
    if any(task.kind in GROUNDER_KINDS for task in plan.tasks):
        raise BadInput("Some of these tasks test a grounder and others an agent. Run them apart.")
    for entrant in plan.entrants:
        if entrant.model.name == LEXICAL:
            raise BadInput(
                f"{LEXICAL} is a grounder, and these tasks need an agent. "
                f'Try -m baseline/greedy, or -a \'{{"stagehand_model": "{LEXICAL}"}}\'.'
            )
        if entrant.model.provider != "command":
            entrant.helpers["grounder"] = _grounder(plan, entrant.model)


def _bounds(task: TaskSpec) -> Bounds:
    start_url = task.info.get("start_url") or BLANK
    if start_url == BLANK and task.kind in ("cart", "browse"):
        raise BadInput(f"Task {task.name} has no start_url.")
    try:
        return Bounds.around(str(start_url), hosts_of(task))
    except ValueError:
        raise BadInput(f"Task {task.name}: start_url and hosts must be http or https addresses.") from None


def _grounder(plan: Plan, model: ModelSpec) -> ModelSpec:
    options, terminal = plan.request.options, plan.terminal or Terminal()
    if options.proxy_model_to_stagehand and not model.is_baseline:
        return model
    name = options.stagehand_model or (LEXICAL if model.is_baseline else DEFAULT_GROUNDER)
    grounder = naming.resolve(name, base_url=terminal.base_url, key_var=terminal.key_var)
    if grounder.provider == "command" or grounder.name == "baseline/greedy":
        raise BadInput(f"{grounder.name} cannot be a grounder. Set stagehand_model to a model or {LEXICAL}.")
    variable = options.model_api_key_var
    if not variable or variable == grounder.key_var or grounder.is_baseline:
        return grounder
    _check_key_variable(variable, grounder, from_terminal=plan.terminal is not None)
    return replace(grounder, key_var=variable)


def _check_key_variable(variable: str, grounder: ModelSpec, *, from_terminal: bool) -> None:
    # The message leaves the value out, since the usual slip is to paste the key itself.
    if not variable.isidentifier():
        raise BadInput("model_api_key_var takes the name of the variable that holds the key.")
    owners = {provider.key_var: name for name, provider in PROVIDERS.items()} | {KEY_VAR: "Browserbase"}
    if owner := owners.get(variable):
        if owner != grounder.provider or grounder.base_url:
            raise BadInput(f"model_api_key_var: {variable} goes only to {owner}, not to {grounder.name}.")
        return
    paired = ModelConfig.objects.filter(provider=grounder.provider, base_url=grounder.base_url)
    if not (from_terminal or paired.filter(key_var=variable).exists()):
        raise BadInput(
            f"model_api_key_var is not a variable that is registered for {grounder.name}. "
            "Register one with `evalsite models add NAME MODEL -k VARIABLE`."
        )
