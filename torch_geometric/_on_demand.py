r"""Lets a package import its slow parts when they are first asked for."""
import importlib
from collections.abc import Callable
from typing import Any


def on_demand(scope: dict[str, Any],
              **modules: list[str]) -> tuple[Callable, Callable]:
    r"""Returns :obj:`__getattr__` and :obj:`__dir__` for a package, given its
    globals, and the names that it takes from each of these modules.
    """
    package = scope['__name__']
    homes = {
        name: module
        for module, names in modules.items()
        for name in (module, *names)
    }

    def find(name: str) -> Any:
        if name not in homes:
            raise AttributeError(
                f"module '{package}' has no attribute '{name}'")
        module = importlib.import_module(f'{package}.{homes[name]}')
        value = module if name in modules else getattr(module, name)
        return scope.setdefault(name, value)

    return find, lambda: sorted({*scope, *homes})
