"""The shapes of what `runs.analysis` computes. The commands print the same documents."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from runs.analysis.compare import LeftOut, TaskChange
from runs.analysis.comparison import Verdict
from runs.analysis.lineup import Model
from runs.analysis.rates import Bounds

RunStatus = Literal["queued", "running", "finished", "stopped", "cancelled"]


class Document(BaseModel):
    # A key that is missing here is an error, so the API cannot quietly say less than the commands.
    model_config = ConfigDict(extra="forbid")


class Tokens(Document):
    input: int | None = Field(description="Without the cached ones.")
    cache_read: int | None
    cache_write: int | None
    output: int | None


class Seconds(Document):
    mean: float | None
    p50: float | None
    p95: float | None


class RoleTotal(Document):
    calls: int
    tokens: Tokens
    cost_usd: float | None
    seconds: float | None


class Figures(Document):
    tasks: int
    rollouts: int
    passed: int
    errored: int
    exact_match: float | None = Field(description="An errored rollout counts against it.")
    exact_match_interval: Bounds | None
    exact_match_completed: float | None
    error_rate: float | None
    mean_score: float | None
    pass_at_k: dict[str, float]
    pass_all_k: dict[str, float]
    tokens: Tokens
    cost_usd: float | None = Field(description="Over every role. Null if any call could not be priced.")
    seconds: Seconds
    roles: dict[str, RoleTotal]
    errors: dict[str, int]
    metrics: dict[str, float]


class Named(Document):
    model: str
    baseline: bool


class ModelFigures(Figures, Named):
    pass


class Entrant(Named):
    """One model in one run."""

    run: int
    entry: int


def entrant(model: Model) -> dict[str, Any]:
    return {"model": model.name, "baseline": model.is_baseline, "run": model.run_id, "entry": model.entry_id}


class EntrantFigures(Figures, Entrant):
    pass


class Comparison(Document):
    a: str
    b: str
    a_run: int
    b_run: int
    tasks: int
    a_better: int
    b_better: int
    tied: int
    difference: float | None = Field(description="B's exact match minus A's, over the tasks that both ran.")
    difference_interval: Bounds | None
    p_value: float
    verdict: Verdict
    p_adjusted: float
    sentence: str
    more_tasks: int | None = Field(description="About how many more would decide it.")
    outage: dict[str, int] = Field(description="The errors that the verdict would have hung on.")
    provisional: bool
    notes: list[str]
    test: Literal["sign-flip", "anytime-valid"]


class Difference(Document):
    a: float | None
    b: float | None
    difference: float | None


class Contrast(Comparison):
    metrics: dict[str, Difference]
    improved: list[TaskChange]
    regressed: list[TaskChange]
    left_out: list[LeftOut]
    left_out_count: int


class Report(Document):
    run: int
    name: str
    status: RunStatus
    reason: str | None = Field(description="Why it ended early.")
    spent_usd: float | None = Field(description="Null if any call could not be priced.")
    models: list[ModelFigures]
    comparisons: list[Comparison]
    source: str = Field(default="", description="Only on a run that came from elsewhere.")
    source_info: dict[str, Any] = {}


class Listing(Document):
    run: int
    status: RunStatus
    name: str
    suite: str | None
    models: list[str]
    tags: list[str]
    done: int
    total: int
    spent_usd: float | None = Field(description="Null if any call could not be priced.")
    source: str | None
    created_at: str
