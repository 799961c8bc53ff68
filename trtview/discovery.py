"""Finds a package's modules, so that a new reader, rule, section or format is one new file."""

from __future__ import annotations

import importlib
import pkgutil
from functools import cache
from typing import Any


@cache
def declared_in(package: str, name: str) -> list[Any]:
    """What each module of the package declares under that name, in the order of the modules' names."""
    found = sorted(entry.name for entry in pkgutil.iter_modules(importlib.import_module(package).__path__))
    modules = [importlib.import_module(f"{package}.{module}") for module in found]
    return [getattr(module, name) for module in modules if hasattr(module, name)]
