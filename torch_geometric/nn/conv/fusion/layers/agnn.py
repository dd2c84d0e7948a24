r"""All steps of :class:`AGNNConv`, in one kernel."""
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor

from torch_geometric import _ops
from torch_geometric._ops import Attention, heuristics
from torch_geometric._precision import normalize, widen
from torch_geometric._torch import standalone
from torch_geometric.nn.conv.fusion.layers.edges import (
    note_fused,
    summed_edges,
)

if TYPE_CHECKING:
    from torch_geometric.nn import conv


def agnn_layer(layer: 'conv.AGNNConv', cls: type, x: Tensor,
               edge_index: Any) -> Tensor | None:
    if not layer.add_self_loops or x.dim() != 2:
        return None
    if (x.is_cpu and not torch.compiler.is_compiling()
            and x.numel() > heuristics.MAX_ELEMENTS_IN_ONE_PASS):
        return None
    edges = summed_edges(layer, cls, x, edge_index, None, layer.beta,
                         operation='attend')
    if edges is None:
        return None

    key = normalize(x, p=2., dim=-1).unsqueeze(1)
    inputs = Attention(_ops.snapshot(x.unsqueeze(1)), key,
                       widen(key) * layer.beta, score='dot', adds_loops=True,
                       sorts_weights=True)
    out = _ops.sum_by_attention(edges, inputs)[0].squeeze(1)
    note_fused(layer, 'message')
    return standalone(out.to(torch.promote_types(key.dtype, layer.beta.dtype)))
