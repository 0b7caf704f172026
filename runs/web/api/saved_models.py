"""Saved models. Where a key is sent, and what program runs, is settled on the command line."""

from typing import Any

from django.db import transaction
from django.forms import model_to_dict
from django.http import HttpRequest
from ninja import Query, Router
from pydantic import BaseModel, Field

from runs.admin.saved_models import servers
from runs.agents import naming
from runs.agents.protocol import ModelSpec
from runs.models import ModelConfig
from runs.web.api import records
from runs.web.api.inputs import Body, Edit, Name, Page, Paging, Search, Stamp, find, require_fresh, user_of
from tasks_app.errors import BadInput
from tasks_app.forms.stale import stamp

router = Router(tags=["Models"])

_REGISTERED = "Only as the command line has already paired it with this provider."
_PRICE = "Dollars per million tokens: `input`, `output`, and optionally `cache_read` and `cache_write`."


class NewModel(Body):
    name: Name
    provider: str
    model_id: str
    base_url: str = Field(default="", description=_REGISTERED)
    key_var: str = Field(default="", description=_REGISTERED)
    system_prompt: str = ""
    params: dict[str, Any] = {}
    price: dict[str, Any] | None = Field(default=None, description=_PRICE)


class SavedModel(NewModel):
    id: int
    stamp: str = Field(description="Send it back with an edit.")


class ModelEdit(Edit):
    stamp: Stamp
    name: Name | None = None
    provider: str | None = None
    model_id: str | None = None
    base_url: str | None = Field(default=None, description=_REGISTERED)
    key_var: str | None = Field(default=None, description=_REGISTERED)
    system_prompt: str | None = None
    params: dict[str, Any] | None = None
    price: dict[str, Any] | None = Field(default=None, description=f"{_PRICE} `{{}}` is the list price.")


class Connection(BaseModel):
    ok: bool
    detail: str


def _stamp(config: ModelConfig) -> str:
    return stamp(model_to_dict(config))


def _shown(config: ModelConfig) -> dict[str, Any]:
    # A program's arguments may hold a secret, and a viewer can read this.
    return model_to_dict(config, exclude=["command"]) | {"stamp": _stamp(config)}


def _checked(config: ModelConfig) -> ModelSpec:
    is_stored_program = config.pk and config.command
    if not is_stored_program and (config.provider, config.base_url, config.key_var) not in servers().values():
        providers = ", ".join(name for name, *where in servers().values() if not any(where))
        raise BadInput(
            f"Use one of the providers {providers}, or a provider, base URL and key variable that are saved "
            "together. Another server or a program is added with `evalsite models add`."
        )
    config.price = config.price or None
    spec = naming.checked(config)
    config.price = spec.price
    return spec


def _connection(spec: ModelSpec) -> Connection:
    try:
        return Connection(ok=True, detail=naming.check_connection(naming.completed(spec)))
    except BadInput as error:
        return Connection(ok=False, detail=str(error))


@router.get("/models", response=Page[SavedModel])
def list_saved_models(request: HttpRequest, paging: Query[Paging], name: Search = "") -> Any:
    configs = ModelConfig.objects.all()
    return paging.of(configs.filter(name=name) if name else configs, _shown)


@router.post("/models", response={201: SavedModel})
def save_model(request: HttpRequest, body: NewModel) -> Any:
    """A model with its own system prompt, parameters or price."""
    _checked(config := ModelConfig(**body.model_dump()))
    records.save(config, user=user_of(request))
    return read_model(request, config.pk)


@router.get("/models/choices", response=list[naming.ModelChoice])
def list_choices(request: HttpRequest) -> Any:
    """What the launcher offers, and whether each one's key is set. Any `provider/ID` can be run too."""
    return naming.choices()


@router.post("/models/test", response=Connection)
def test_unsaved_model(request: HttpRequest, body: NewModel) -> Any:
    """Make one short call, and save nothing."""
    return _connection(_checked(ModelConfig(**body.model_dump())))


@router.get("/models/{int:model_id}", response=SavedModel)
def read_model(request: HttpRequest, model_id: int) -> Any:
    return _shown(find(ModelConfig.objects.all(), model_id))


@router.patch("/models/{int:model_id}", response=SavedModel)
def edit_model(request: HttpRequest, model_id: int, body: ModelEdit) -> Any:
    """Runs keep the model as it was when they were launched."""
    with transaction.atomic():
        config = find(ModelConfig.objects.select_for_update(), model_id)
        require_fresh(body.stamp, _stamp(config))
        is_program = config.provider == "command"
        changed = records.change(config, body.changes())
        if is_program and set(changed) - {"system_prompt", "price"}:
            raise BadInput("Only the system prompt and the price of a program can be changed here.")
        _checked(config)
        records.save(config, user=user_of(request), changed=changed)
    return read_model(request, model_id)


@router.delete("/models/{int:model_id}", response={204: None})
def delete_model(request: HttpRequest, model_id: int) -> None:
    """Its runs stay."""
    records.delete(find(ModelConfig.objects.all(), model_id), user=user_of(request))


@router.post("/models/{int:model_id}/test", response=Connection)
def test_connection(request: HttpRequest, model_id: int) -> Any:
    """Make one short call."""
    return _connection(naming.checked(find(ModelConfig.objects.all(), model_id)))
