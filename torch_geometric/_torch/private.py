r"""Looks up PyTorch's private names, of which any release may drop some."""
import functools
import pkgutil
import warnings
from typing import Any

import torch

missing: list[str] = []  # While it has an entry, no fast path runs.


def find(name: str, fallback: Any = None) -> Any:
    r"""Returns what :obj:`"module:attribute"` names, or the fallback."""
    try:
        return pkgutil.resolve_name(name)
    except (ImportError, AttributeError):
        report_missing(name.replace(':', '.'))
        return fallback


def report_missing(name: str) -> None:
    missing.append(name)
    if len(missing) == 1:
        warnings.warn(
            f"PyTorch {torch.__version__} has no '{name}', so the fused and "
            f"deterministic kernels of PyG are off, and plain operations run. "
            f"Upgrade this package, or install an earlier PyTorch",
            stacklevel=2)


def or_else(fallback: Any) -> Any:
    r"""For a function that reads private attributes of PyTorch's objects."""
    def decorate(function: Any) -> Any:
        @functools.wraps(function)
        def guarded(*args: Any) -> Any:
            try:
                return function(*args)
            except (ImportError, AttributeError) as error:
                report_missing(getattr(error, 'name', None) or str(error))
                return fallback

        return guarded

    return decorate
