r"""Tells the owner of old weights about a correction that concerns them."""
import warnings
from typing import Any

from torch import Tensor

from torch_geometric._compile import is_compiling
from torch_geometric._torch import is_eager
from torch_geometric.corrections import _switch

_CORRECTED = (
    "{}, unlike in PyG 2.8.1. These weights are from that release or from "
    "pyg-stable 0.2.0 or before. If they were trained on PyG, call "
    "\"torch_geometric.corrections.set_corrected_results('stock')\" before "
    f"building the model, or set {_switch.VARIABLE}=stock. 'False' or 0 keeps "
    "the corrected result, without this warning.")
KEPT = (
    "{}, as in PyG 2.8.1, since these weights lack the key "
    "'corrected_results'. So does any other module whose weights lack it. If "
    "they were trained with corrected results, call 'torch_geometric."
    "corrections.set_corrected_results(True)' before building the model, or "
    f"set {_switch.VARIABLE}=1. 'False' or 0 keeps the old formula, without "
    "this warning.")

_warned: set[str] = set()


class _Change:
    r"""A correction that can change what old weights predict."""
    def __init__(self, description: str, advice: str = _CORRECTED) -> None:
        self.message = advice.format(description)

    def is_unreported(self, mode: str, *tensors: Any) -> bool:
        r"""Whether a call should look at these tensors for the change. That
        of a new model never does.
        """
        return (mode == _switch.OLD_WEIGHTS and not is_compiling()
                and self.is_due(mode) and all(map(_can_be_read, tensors)))

    def is_due(self, mode: str) -> bool:
        return (mode == _switch.OLD_WEIGHTS
                and _switch.get_corrected_results() is None
                and self.message not in _warned)

    def report(self) -> None:
        _warned.add(self.message)
        warnings.warn(self.message, stacklevel=3)


def _can_be_read(tensor: Any) -> bool:
    # A subclass that does not take over the kernels holds plain values.
    if (isinstance(tensor, Tensor) and type(tensor) is not Tensor
            and type(tensor).__torch_dispatch__ is Tensor.__torch_dispatch__):
        tensor = tensor.as_subclass(Tensor)
    return is_eager(tensor)
