r"""The inner product of both ends of each edge, with no rows gathered."""
from typing import Any

from torch import Tensor

import torch_geometric.backend
from torch_geometric import _ops
from torch_geometric._ops import heuristics
from torch_geometric._torch import standalone


def pair_products(z: Tensor, edge_index: Any) -> Tensor | None:
    r"""Returns :obj:`None` where plain operations should run or raise."""
    switch = torch_geometric.backend.use_fused_message_passing
    if (switch is False or not isinstance(edge_index, Tensor)
            or heuristics.why_plain(z, edge_index) is not None
            or not _ops.has_kernel('edge_dot', z) or not z.is_floating_point()
            or z.dim() != 2 or edge_index.dim() != 2 or edge_index.size(0) != 2
            or not heuristics.is_lookup(z, edge_index[0])):
        return None
    if not switch and not heuristics.pays_for_pairs(z, edge_index.size(1)):
        return None
    try:
        edges = _ops.Edges.between(edge_index[0], z.size(0), edge_index[1],
                                   z.size(0))
    except _ops.IndexOutOfRange:  # Plain indexing takes negative ones.
        return None
    rows = z.unsqueeze(1)
    return standalone(edges.dot(rows, rows).view(-1).to(z.dtype))
