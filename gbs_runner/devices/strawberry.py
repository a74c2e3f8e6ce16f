"""The one door to Strawberry Fields, whose last release predates today's Python, SciPy and setuptools."""

import importlib
import sys
import threading
import warnings
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any
lazy from unittest import mock

lazy from scipy import integrate

_IMPORTING = threading.Lock()


def strawberryfields() -> Any:
    """Import Strawberry Fields, which takes seconds the first time, and return it.

    Build its programs with `Program.append`: `Program.context` is one global for all threads.
    """
    with _IMPORTING:
        return _import_once()


def _resource_filename(package: str, relative: str) -> str:
    return str(Path(sys.modules[package].__path__[0], relative))


@cache
def _import_once() -> ModuleType:
    def simps(y: Any, x: Any = None, **options: Any) -> Any:
        return integrate.simpson(y, x=x, **options)

    resources = ModuleType("pkg_resources")
    resources.resource_filename = _resource_filename  # type: ignore[attr-defined]
    stand_ins = {
        "pkg_resources": resources,
        # Its parser, lark 0.12, knows these two by the names that Python 3.15 has dropped.
        "sre_parse": importlib.import_module("re._parser"),
        "sre_constants": importlib.import_module("re._constants"),
    }
    # The stand-ins are needed only during the import. So is the guard on the warning format, which it replaces.
    added = [name for name, module in stand_ins.items() if sys.modules.setdefault(name, module) is module]
    try:
        with (
            mock.patch.object(integrate, "simps", simps, create=True),
            mock.patch.object(warnings, "formatwarning", warnings.formatwarning),
            warnings.catch_warnings(action="ignore"),
        ):
            return importlib.import_module("strawberryfields")
    finally:
        for name in added:
            del sys.modules[name]
