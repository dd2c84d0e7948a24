r"""The switch for corrections that would change what trained models predict.

A module reads it when it is built, and keeps the answer, also in a pickle.
"""
import os
import warnings
from typing import Any, Literal

from torch import Tensor

from torch_geometric._compile import is_compiling
from torch_geometric._runtime import is_eager

Mode = bool | Literal['stock'] | None

_VARIABLE = 'PYG_CORRECTED_RESULTS'


def _mode_of_environment() -> Mode:
    modes: dict[str, Mode] = {
        '': None,
        '0': False,
        '1': True,
        'stock': 'stock'
    }
    if (value := os.environ.get(_VARIABLE, '')) not in modes:
        raise ValueError(f"Set {_VARIABLE} to 1 or 0, or to 'stock' (got "
                         f"'{value}')")
    return modes[value]


_mode = _mode_of_environment()
_warned: set[str] = set()


def get_corrected_results() -> Mode:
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
        mode (bool or str, optional): :obj:`True` for all corrections, and
            :obj:`False` for those alone that are made by default.
            :obj:`"stock"` also undoes the default ones that change a
            prediction, for a model that was trained on PyG 2.8.1.
            :obj:`None` is as :obj:`False`, with one warning for each fault
            that is kept and for each prediction that changes.
    """
    def __init__(self, mode: Mode) -> None:
        global _mode
        if not (mode is None or isinstance(mode, bool) or mode == 'stock'):
            raise TypeError(f"'mode' must be 'stock', True, False or None "
                            f"(got {mode!r})")
        self._previous, _mode = _mode, mode

    def __enter__(self) -> None:
        pass

    def __exit__(self, *args: Any) -> None:
        global _mode
        _mode = self._previous


def _opted_in() -> bool | None:
    r"""Whether a module built now makes the corrections that are opt-in."""
    return None if _mode is None else _mode is True


def _result_mode() -> str:
    r"""What a module built now does about the default corrections. It is a
    string, which TorchScript can compare.
    """
    if _mode is None:
        return 'unchosen'
    return 'stock' if _mode == 'stock' else 'corrected'


class _Change:
    r"""A default correction that can change what a checkpoint predicts."""
    def __init__(self, description: str) -> None:
        self.description = description

    def is_unreported(self, mode: str, *tensors: Any) -> bool:
        r"""Whether a call should look at these tensors for the change."""
        return (not is_compiling() and self.is_due(mode)
                and all(map(_can_be_read, tensors)))

    def is_due(self, mode: str) -> bool:
        return (mode == 'unchosen' and not isinstance(_mode, bool)
                and self.description not in _warned)

    def report(self) -> None:
        _warned.add(self.description)
        warnings.warn(
            f"{self.description}, unlike in PyG 2.8.1. For a model that was "
            f"trained there, call \"torch_geometric.corrections."
            f"set_corrected_results('stock')\" before building it, or set "
            f"{_VARIABLE}=stock. 'False' or 0 keeps the corrected result, "
            f"without this warning.", stacklevel=3)


def _can_be_read(tensor: Any) -> bool:
    # A subclass that does not take over the kernels holds plain values.
    if (isinstance(tensor, Tensor) and type(tensor) is not Tensor
            and type(tensor).__torch_dispatch__ is Tensor.__torch_dispatch__):
        tensor = tensor.as_subclass(Tensor)
    return is_eager(tensor)


def _is_due(built_with: bool | None, fault: str) -> bool:
    r"""Whether a module's fault still has to be warned of."""
    return (not is_compiling() and built_with is None
            and _mode not in (False, 'stock') and fault not in _warned)


def _warn(built_with: bool | None, fault: str) -> None:
    if _is_due(built_with, fault):
        _warned.add(fault)
        warnings.warn(
            f"{fault}. To correct this, call 'torch_geometric.corrections."
            f"set_corrected_results(True)' before building the model, or set "
            f"{_VARIABLE}=1. 'False' or 0 keeps the results of trained "
            f"models, without this warning.", stacklevel=3)
