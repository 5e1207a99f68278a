"""Finding the modules of a package, so that a new target, strategy or export format needs no line in a list."""

import pkgutil
from collections.abc import Iterator
from importlib import import_module
from types import ModuleType
from typing import TypeVar

_SHARED = ("base", "engine", "history", "prior", "registry")
T = TypeVar("T")


def module_names(package: str) -> list[str]:
    """Without those that the others are built on. Nothing is imported but the package itself."""
    found = pkgutil.iter_modules(import_module(package).__path__)
    return [module.name for module in found if module.name not in _SHARED]


def subclasses_in(name: str, base: type[T]) -> Iterator[type[T]]:
    """Those that the module `name` defines, or that the modules below it do if it is a package."""
    top = import_module(name)
    below = pkgutil.walk_packages(getattr(top, "__path__", []), f"{name}.")
    modules: list[ModuleType] = [top, *(import_module(module.name) for module in below)]
    for module in modules:
        for value in vars(module).values():
            if isinstance(value, type) and issubclass(value, base) and value.__module__ == module.__name__:
                yield value
