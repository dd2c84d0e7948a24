r""":class:`GINEConv` on a small graph, such as a batch of molecules."""
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor

import torch_geometric.backend
from torch_geometric import _ops
from torch_geometric._ops import Edges, heuristics
from torch_geometric._torch import is_eager
from torch_geometric.nn.conv.fusion.eligibility import has_own_steps
from torch_geometric.nn.conv.fusion.layers.edges import is_sum, note_fused
from torch_geometric.nn.conv.fusion.messages import linear

if TYPE_CHECKING:
    from torch_geometric.nn import conv


def gine_layer(layer: 'conv.GINEConv', cls: type, x: Any, edge_index: Any,
               edge_attr: Any, size: Any) -> Tensor | None:
    r"""Returns what the layer passes to its network."""
    switch = torch_geometric.backend.use_fused_message_passing
    if (torch.compiler.is_compiling() or size is not None
            or (switch is not None and not switch)
            or not type(x) is type(edge_index) is type(edge_attr) is Tensor
            or not is_eager(x, edge_index, edge_attr, eps := layer.eps)
            or edge_attr.dim() != 2 or edge_index.shape != (2, len(edge_attr))
            or not heuristics.shifts_without_csr(x, len(edge_attr))):
        return None
    lin = layer.lin
    if not (edge_index.dtype in heuristics.INDEX_DTYPES and edge_index.is_cpu
            and edge_attr.is_cpu and eps.is_cpu and eps.shape == (1, )
            and x.dtype == edge_attr.dtype == eps.dtype
            and layer.node_dim % 2 == 0 and is_sum(layer) and
            (edge_attr.size(1) == x.size(1)
             if lin is None else linear.can_stand_in(lin, edge_attr)
             and len(lin.weight) == x.size(1)) and has_own_steps(layer, cls)):
        return None

    j = 0 if layer.flow == 'source_to_target' else 1
    edges = Edges.unsorted(edge_index[j], len(x), edge_index[1 - j], len(x),
                           False)
    shift = edge_attr if lin is None else lin(edge_attr)
    try:
        out = _ops.shifted_sum(edges, x, shift, None, True)
    except _ops.IndexOutOfRange:  # The plain operations word the error.
        return None
    note_fused(layer, 'message')
    if eps.requires_grad:
        return out.addcmul_(x, 1 + eps)
    return out.add_(x, alpha=1 + eps.item())
