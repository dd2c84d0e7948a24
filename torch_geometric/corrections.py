r"""The switch for corrections that would change what trained models predict.

A module reads it when it is built, and keeps the answer, also in a pickle.
"""
import os
import warnings
from typing import Any

from torch_geometric._compile import is_compiling

_VARIABLE = 'PYG_CORRECTED_RESULTS'


def _mode_of_environment() -> bool | None:
    modes = {'': None, '0': False, '1': True}
    if (value := os.environ.get(_VARIABLE, '')) not in modes:
        raise ValueError(f"Set {_VARIABLE} to 1 or 0 (got '{value}')")
    return modes[value]


_mode = _mode_of_environment()
_warned: set[str] = set()


def get_corrected_results() -> bool | None:
    r"""Returns the mode of :class:`set_corrected_results`."""
    return _mode


class set_corrected_results:
    r"""Chooses the behaviour of the modules that are built from now on, as a
    function or as a context manager. The environment variable
    :obj:`PYG_CORRECTED_RESULTS` gives the initial mode.

    .. code-block:: python

        with set_corrected_results(True):
            conv = SAGEConv(16, 16, aggr='lstm')

    Args:
        mode (bool, optional): :obj:`True` for the corrected results, and
            :obj:`False` for those that existing models were trained with.
            :obj:`None` is the latter, with one warning for each fault.
    """
    def __init__(self, mode: bool | None) -> None:
        global _mode
        if mode is not None and not isinstance(mode, bool):
            raise TypeError(f"'mode' must be True, False or None (got "
                            f"{mode!r})")
        self._previous, _mode = _mode, mode

    def __enter__(self) -> None:
        pass

    def __exit__(self, *args: Any) -> None:
        global _mode
        _mode = self._previous


def _is_due(built_with: bool | None, fault: str) -> bool:
    r"""Whether a module's fault still has to be warned of."""
    return (not is_compiling() and built_with is None and _mode is not False
            and fault not in _warned)


def _warn(built_with: bool | None, fault: str) -> None:
    if _is_due(built_with, fault):
        _warned.add(fault)
        warnings.warn(
            f"{fault}. To correct this, call 'torch_geometric.corrections."
            f"set_corrected_results(True)' before building the model, or set "
            f"{_VARIABLE}=1. 'False' or 0 keeps the results of trained "
            f"models, without this warning.", stacklevel=3)
