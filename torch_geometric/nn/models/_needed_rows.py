r"""Spares a :class:`BasicGNN` the rows that its next layer would trim."""
import functools
from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

import torch_geometric.backend
from torch_geometric import _ops
from torch_geometric._torch import is_eager
from torch_geometric._unchanged import is_unchanged
from torch_geometric.nn import conv, norm
from torch_geometric.nn.aggr._together import kinds_of
from torch_geometric.nn.conv.fusion.messages.aggregation import parts_of
from torch_geometric.nn.dense.linear import Linear
from torch_geometric.nn.models.mlp import MLP
from torch_geometric.utils._trim_to_layer import TrimToLayer

_TAKE_PAIRS = (conv.SAGEConv, conv.GATConv, conv.GATv2Conv, conv.GINConv,
               conv.EdgeConv)
_BY_ROW = (Linear, MLP, norm.BatchNorm, torch.nn.Dropout, torch.nn.ELU,
           torch.nn.GELU, torch.nn.Identity, torch.nn.LayerNorm,
           torch.nn.LeakyReLU, torch.nn.PReLU, torch.nn.ReLU, torch.nn.SiLU,
           torch.nn.Sigmoid, torch.nn.Tanh)


def for_needed_rows(model: Any, place: int, x: Any, edge_index: Any,
                    counts: Any) -> tuple[Callable, Any]:
    r"""Returns what to call for that layer, and the numbers of nodes that are
    then left to trim for each hop.
    """
    layer = model.convs[place]
    if not (type(counts) is list
            and place + 1 < min(len(model.convs), len(counts))
            and type(x) is Tensor and type(edge_index) is Tensor
            and is_eager(x, edge_index) and x.dim() == 2
            and torch_geometric.backend.use_fused_message_passing is not False
            and 0 < counts[-place - 1] < len(x) and not hasattr(model, 'jk')
            and is_unchanged(model._trim, TrimToLayer) and all(
                map(_works_by_row,
                    (model.act, model.norms[place], model.dropout)))):
        return layer, counts
    size, counts = len(x) - counts[-place - 1], list(counts)
    counts[-place - 1] = 0
    return functools.partial(_first_rows, layer, size), counts


def _first_rows(layer: Any, size: int, x: Tensor, edge_index: Tensor,
                **kwargs: Any) -> Tensor:
    if not _takes_pair(layer):
        return layer(x, edge_index, **kwargs)[:size]
    # Any edge into a later node goes to one spare row, with no look at them.
    edge_index = torch.stack([edge_index[0], edge_index[1].clamp(max=size)])
    return layer((x, x[:size + 1]), edge_index, **kwargs)[:size]


def _takes_pair(layer: Any) -> bool:
    if not (type(layer) in _TAKE_PAIRS and is_unchanged(layer, type(layer))
            and layer.flow == 'source_to_target' and not layer.explain
            and layer.decomposed_layers == 1
            and not any(value for name, value in vars(layer).items()
                        if name.endswith('_hooks') and 'state' not in name)):
        return False
    return (kinds_of(parts_of(layer.aggr_module)) is not None
            and isinstance(getattr(layer, 'nn', layer), torch.nn.Module)
            and all(map(_works_by_row, _others(layer))))


def _others(layer: Any) -> list[Any]:
    return [m for m in layer.children() if m is not layer.aggr_module]


def _works_by_row(module: Any) -> bool:
    r"""Whether no row's result depends on another, and nobody watches."""
    if module is None:
        return True
    if type(module) is torch.nn.BatchNorm1d:
        is_known = not module.training and module.running_mean is not None
    elif type(module) is norm.LayerNorm:
        is_known = module.mode == 'node'
    elif type(module) is torch.nn.ModuleList:
        return all(map(_works_by_row, module))
    else:
        is_known = type(module) in _BY_ROW
    return (is_known and is_unchanged(module, type(module))
            and all(map(_works_by_row, module.children())))


def drop(module: Any, x: Any) -> Any:
    r"""Calls a dropout module, or a kernel that gives the same bits."""
    if (_ops.is_large_on_cpu(x) and module.training
            and is_unchanged(module, torch.nn.Dropout) and not module.inplace
            and F.dropout is _DROPOUT
            and (out := _ops.dropout_by_kernel(x, module.p)) is not None):
        return out
    return module(x)


_DROPOUT = F.dropout
