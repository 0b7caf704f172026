"""Reads `research-tasks.json` and `coding-tasks.json`, in elizaOS's format."""

import json
import re
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator

from tasks_app.errors import BadInput, describe
from tasks_app.spec import TaskSpec
from verifiers.app_eval.base import MaxScore, Phrases

TYPES = ("research", "coding")
MAX_BYTES = 64 * 2**20
REPORTS = ("summary", "evaluation")
"""The files of a results folder that are no task's."""

_FILE_NAME = re.compile(r"\w[\w.-]{0,99}", re.ASCII)


class _Section(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _null_is_absent(cls, data: Any) -> Any:
        return {key: data[key] for key in data if data[key] is not None} if isinstance(data, dict) else data


class _Scoring(_Section):
    max_score: MaxScore = 10
    rubric: dict[str, str] = {}


class _Criterion(_Section):
    name: str
    weight: float = Field(ge=0, allow_inf_nan=False)
    description: str = ""


class _Evaluation(_Section):
    criteria: list[_Criterion] = []
    required_elements: Phrases = []
    scoring: _Scoring = _Scoring()


class _Context(_Section):
    category: str = ""
    difficulty: str = ""
    expected_subtopics: Phrases = []


class _Task(_Section):
    id: str
    type: str = ""
    prompt: str = Field(pattern=r"\S")
    expected_keywords: Phrases = []
    category: str = ""
    difficulty: str = ""
    max_score: MaxScore = 10
    context: _Context = _Context()
    evaluation: _Evaluation = _Evaluation()

    @field_validator("id")
    @classmethod
    def _names_a_file(cls, task_id: str) -> str:
        return checked_id(task_id)

    def spec(self, default_type: str) -> TaskSpec:
        kind = "coding" if (self.type or default_type) == "coding" else "research"
        verifier: dict[str, Any] = {
            "keywords": self.expected_keywords,
            "criteria": [criterion.model_dump() for criterion in self.evaluation.criteria],
            "max_score": self.max_score,
        }
        if kind == "research":
            scoring = self.evaluation.scoring
            verifier |= {
                "required_elements": self.evaluation.required_elements,
                "subtopics": self.context.expected_subtopics,
                "rubric": scoring.rubric,
                "rubric_max_score": scoring.max_score if scoring.max_score != 10 else None,
            }
        verifier = {
            "type": kind,
            "prompt": self.prompt,
            **{key: value for key, value in verifier.items() if value},
        }
        labels = [kind, self.category or self.context.category, self.difficulty or self.context.difficulty]
        return TaskSpec(
            self.id, "prompt", self.prompt, verifier, categories=tuple(dict.fromkeys(filter(None, labels)))
        )


def checked_id(task_id: str) -> str:
    """A task's id names its file of results, so it must be safe there. Raises ValueError."""
    if not _FILE_NAME.fullmatch(task_id) or task_id.lower() in REPORTS:
        raise ValueError(
            f"{task_id[:110]!r} cannot name a results file. Use up to 100 letters, digits, dots, dashes and "
            "underscores, starting with a letter or digit, and neither 'summary' nor 'evaluation'."
        )
    return task_id


def read_json(path: Path) -> Any:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise BadInput(f"{path} is over {MAX_BYTES // 2**20} MB.")
        return json.loads(path.read_bytes())
    except OSError as error:
        raise BadInput(f"Cannot read {path}: {error.strerror}.") from None
    except (ValueError, RecursionError) as error:
        raise BadInput(f"{path} is not valid JSON: {error}.") from None


def read_task(data: Any, default_type: str = "research") -> TaskSpec:
    """Any type but `coding` is scored as research."""
    if not isinstance(data, dict):
        raise BadInput("it is not a JSON object.")
    try:
        spec = _Task.model_validate(data).spec(default_type)
    except ValidationError as error:
        raise BadInput(describe(error)) from None
    spec.validate()
    return spec


def read_folder(folder: Path) -> list[TaskSpec]:
    paths = {kind: path for kind in TYPES if (path := folder / f"{kind}-tasks.json").is_file()}
    if not paths:
        raise BadInput(f"Found neither research-tasks.json nor coding-tasks.json in {folder}.")
    # Some file systems ignore case, and would keep one result for two such ids.
    tasks: dict[str, TaskSpec] = {}
    for kind, path in paths.items():
        items = read_json(path)
        if not isinstance(items, list):
            raise BadInput(f"{path} must hold a JSON array of tasks.")
        for number, item in enumerate(items, 1):
            try:
                task = read_task(item, kind)
                if tasks.setdefault(task.name.lower(), task) is not task:
                    raise BadInput(f"the id {task.name!r} is used twice.")
            except BadInput as error:
                raise BadInput(f"{path}, task {number}: {error}") from None
    if not tasks:
        raise BadInput(f"The task files in {folder} hold no tasks.")
    return list(tasks.values())
