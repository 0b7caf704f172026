"""Which rollouts a view is about. Pages, the API and exports all read it from a query string."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self, get_args, get_origin
from urllib.parse import urlencode

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError

from runs.analysis.failures import MODES
from runs.errors import ErrorKind
from tasks_app.errors import BadInput, describe
from tasks_app.storable import storable

OutcomeName = Literal["passed", "failed", "errored", "running", "queued", "cancelled"]
OUTCOMES: tuple[str, ...] = get_args(OutcomeName)
ERROR_KINDS: tuple[str, ...] = get_args(ErrorKind)
MAX_RUNS = 50


def _known_mode(mode: str) -> str:
    if mode not in MODES:
        raise ValueError(f"not one of {', '.join(MODES)}")
    return mode


Id = Annotated[int, Field(ge=1, lt=2**63)]
Text = Annotated[str, Field(max_length=300), AfterValidator(storable)]


class Filter(BaseModel):
    """A rollout must match every field that is set, and any one value of a list."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    run: list[Id] = Field(default=[], max_length=MAX_RUNS)
    entry: list[Id] = Field(default=[], description="One model in one run.")
    model: list[Text] = []
    task: list[Text] = []
    eval: list[Text] = Field(default=[], description="All the test cases of a Python eval.")
    category: list[Text] = []
    site: list[Text] = []
    outcome: list[OutcomeName] = []
    error: list[ErrorKind] = []
    mode: list[Annotated[str, AfterValidator(_known_mode)]] = Field(default=[], description="Failure mode.")
    score_min: float | None = None
    score_max: float | None = None
    cost_min: float | None = None
    cost_max: float | None = None
    seconds_min: float | None = None
    seconds_max: float | None = None
    q: Text = Field(default="", description="Text in a task's name, a prompt, an answer or a tool call.")

    @classmethod
    def from_query(cls, query: Mapping[str, Any], **overrides: Any) -> Self:
        """Read a QueryDict or a plain mapping. Other keys, such as the page number, are left alone."""
        values: dict[str, Any] = {}
        for name, field in cls.model_fields.items():
            given = query.getlist(name) if hasattr(query, "getlist") else query.get(name)
            items = [
                item for item in (given if isinstance(given, list) else [given]) if item not in ("", None)
            ]
            if items:
                values[name] = items if get_origin(field.annotation) is list else items[-1]
        try:
            return cls(**values | overrides)
        except ValidationError as error:
            raise BadInput(f"The filter is not valid. {describe(error)}") from None

    def query(self) -> str:
        """The query string that narrows some runs in this way."""
        return urlencode(self.model_dump(exclude={"run"}, exclude_defaults=True), doseq=True)

    @property
    def is_narrowed(self) -> bool:
        return bool(self.query())

    @property
    def picks_results(self) -> bool:
        """Whether it chooses rollouts by how they did, which decides any comparison in advance."""
        bounded = self.score_min is not None or self.score_max is not None
        return bool(bounded or self.outcome or self.error or self.mode)

    @property
    def picks_behaviour(self) -> bool:
        """Whether it chooses rollouts by what they said or spent, which can favour a model."""
        bounds = (self.cost_min, self.cost_max, self.seconds_min, self.seconds_max)
        return bool(self.q) or any(bound is not None for bound in bounds)
