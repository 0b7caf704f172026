"""The openai SDK, imported in a third of the time.

Most of its import builds several hundred response classes, which `client.post` never uses. Their
packages are set to load when something first asks for a name in them, so the SDK stays whole for any
other code in this process. `importlib.util.LazyLoader` cannot do this: importing a submodule sets it off.
"""

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec, module_from_spec
from types import ModuleType
from typing import Any


def _deferred(name: str, parent: ModuleSpec | None) -> ModuleType:
    spec = PathFinder.find_spec(name, parent.submodule_search_locations if parent else [])
    if spec is None or spec.loader is None:
        raise ModuleNotFoundError(f"No module named {name!r}")
    module, loader = module_from_spec(spec), spec.loader

    def load(attribute: str) -> Any:
        if find_spec(submodule := f"{name}.{attribute}"):
            return import_module(submodule)
        # The hook stays until the package is whole, so a second thread loads it too and misses no name.
        # That needs no lock: the package only imports names, and the import system locks each module.
        loader.exec_module(module)
        vars(module).pop("__getattr__", None)
        return getattr(module, attribute)

    vars(module)["__getattr__"] = load
    sys.modules[name] = module
    return module


if "openai" not in sys.modules:
    _types = _deferred("openai.types", find_spec("openai"))
    vars(_types)["responses"] = _deferred("openai.types.responses", _types.__spec__)

openai = import_module("openai")
