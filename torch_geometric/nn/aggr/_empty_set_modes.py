r"""What attention pooling gave for empty sets and NaN in PyG 2.8.1, on which
trained models may rely. TorchScript needs these to be used as methods.
"""
import torch
from torch import Tensor

from torch_geometric import corrections
from torch_geometric.nn.aggr.base import Aggregation

_ZEROS = corrections._Change(
    "Attention over an empty set, such as the neighbors of an isolated node, "
    "gives zeros")
_NAN_SHOWS = corrections._Change("'SetTransformerAggregation' passes a NaN on")


def _mask_in_mode(self: Aggregation, mask: Tensor) -> Tensor:
    r"""In the mode :obj:`"stock"`, no set counts as empty."""
    if self._result_mode == 'stock':
        return torch.ones_like(mask)
    if not torch.jit.is_scripting():
        if (_ZEROS.is_unreported(self._result_mode, mask)
                and not bool(mask.any(dim=1).all())):
            _ZEROS.report()
    return mask


def _nan_in_mode(self: Aggregation, x: Tensor) -> Tensor:
    if self._result_mode == 'stock':
        return x.nan_to_num()
    if not torch.jit.is_scripting():
        if (_NAN_SHOWS.is_unreported(self._result_mode, x) and x.is_cpu
                and not bool(x.isfinite().all())):
            _NAN_SHOWS.report()
    return x
