"""Models that need no key and cost nothing. They show what a task's score means."""

from pkgutil import resolve_name

from runs.agents.protocol import Model, ModelSpec

BASELINES = {
    "noop": "runs.agents.baselines.noop:Noop",
    "greedy": "runs.agents.baselines.greedy:Greedy",
    "reference": "runs.agents.baselines.reference:Reference",
    "lexical": "runs.agents.baselines.lexical:Lexical",
}


def open_baseline(spec: ModelSpec) -> Model:
    return resolve_name(BASELINES[spec.model_id])(spec)
