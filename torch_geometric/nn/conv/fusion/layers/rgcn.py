r"""The messages of all relations of :class:`RGCNConv`, in one pass."""
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor

import torch_geometric.backend
import torch_geometric.typing
from torch_geometric import _ops
from torch_geometric._ops import Edges, heuristics
from torch_geometric._torch import holds_for_these_sizes, standalone
from torch_geometric.nn.conv.fusion.layers.edges import note_fused, whole_edges

if TYPE_CHECKING:
    from torch_geometric.nn.conv import RGCNConv


def sum_over_relations(layer: 'RGCNConv', cls: type, x_j: Tensor, x_i: Tensor,
                       weight: Tensor, edge_index: Any,
                       edge_type: Tensor) -> Tensor | None:
    r""":obj:`weight` has an entry for each relation."""
    uses_extension = (torch_geometric.typing.WITH_COMPILED_SEGMM and
                      torch_geometric.backend.use_segment_matmul is not False
                      and not layer._pools_relations_apart())
    if (uses_extension or not _ops.has_kernel('typed_sum', weight)
            or layer.flow != 'source_to_target'
            or heuristics.why_plain(x_j, x_i, edge_type) is not None
            or not heuristics.is_lookup(weight, edge_type)
            or not _has_rows_for(x_j, x_i, weight)):
        return None
    edges = whole_edges(layer, cls, edge_index, (x_j.size(0), x_i.size(0)),
                        layer.out_channels, [weight], 'typed_sum')
    if edges is None or not holds_for_these_sizes(
            edge_type.size(0) == edges.num_edges):
        return None

    try:
        if x_j.is_floating_point():
            blocks = weight if weight.dim() == 4 else weight.unsqueeze(1)
            if not x_j.requires_grad:  # Plain products would not save it.
                blocks = _ops.snapshot(blocks)
            x = _ops.snapshot(x_j).unflatten(1, blocks.shape[1:3])
            out = _ops.sum_by_type(edges, edge_type, x, blocks)
        else:
            out = _look_up(edges, edge_type, x_j, weight)
    except _ops.IndexOutOfRange:  # The plain operations word the error.
        return None
    note_fused(layer, 'message')
    dtype = torch.promote_types(torch.get_default_dtype(), weight.dtype)
    return standalone(out.flatten(1).to(dtype))


def _has_rows_for(x_j: Tensor, x_i: Tensor, weight: Tensor) -> bool:
    if x_j.device != weight.device or x_j.is_floating_point(
    ) != x_i.is_floating_point():
        return False
    if not x_j.is_floating_point():
        return (weight.dim() == 3 and heuristics.is_lookup(weight, x_j)
                and not torch.compiler.is_compiling())
    channels = weight.size(-2) * (weight.size(1) if weight.dim() == 4 else 1)
    is_cast = (torch.is_autocast_enabled(x_j.device.type)
               and torch.float64 not in (x_j.dtype, weight.dtype))
    return (x_j.dim() == 2 and x_j.size(1) == channels
            and (x_j.dtype == weight.dtype or is_cast))


def _look_up(edges: Edges, edge_type: Tensor, ids: Tensor,
             weight: Tensor) -> Tensor:
    r"""A node without features sends its own row of the relation's weight."""
    num_types, num_ids = weight.shape[:2]
    _ops.check_range(edge_type, num_types)
    _ops.check_range(ids, num_ids)
    edge_type, target = edge_type.long(), edges.target.index
    rows = edge_type * num_ids + edges.at_source(ids)
    share = None
    if edges.mean:
        _, pair, count = (edge_type * edges.num_targets + target).unique(
            return_inverse=True, return_counts=True)
        wide = torch.promote_types(weight.dtype, torch.float32)
        share = count.to(wide).reciprocal_()[pair].view(-1, 1)
    lookups = Edges.between(rows, num_types * num_ids, target,
                            edges.num_targets)
    return lookups.aggregate(weight.flatten(0, 1).unsqueeze(1), share)
