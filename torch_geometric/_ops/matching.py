r"""Pairs each node with a free neighbor, as Graclus does."""
import torch
from torch import Tensor

from torch_geometric._ops.kernels import kernel_for, register
from torch_geometric._ops.relation import Relation, check_nodes, on_host


def _match(ptr: Tensor, index: Tensor, weight: Tensor | None,
           order: Tensor) -> Tensor:
    graph, order = Relation(ptr, index, len(order)), on_host(order).long()
    check_nodes(order, len(graph.ptr) - 1, 'the order')
    if weight is not None:
        if weight.numel() != len(index):
            raise ValueError(f"'weight' needs one value for each of the "
                             f"{len(index)} edges (got {list(weight.shape)})")
        weight = weight.detach().cpu().double().contiguous().view(-1)
        if bool(weight.isnan().any()):
            raise ValueError("'weight' holds NaN, so no edge is the heaviest. "
                             "Look for a division by zero where it is made")
    out = kernel_for('matching', 'match')(graph.ptr, graph.index, weight,
                                          order)
    return out.to(ptr.device)


def _match_shape(ptr: Tensor, index: Tensor, weight: Tensor | None,
                 order: Tensor) -> Tensor:
    return ptr.new_empty(order.size(0), dtype=torch.long)


_MATCH = register(
    'match', '(Tensor ptr, Tensor index, Tensor? weight, Tensor order) '
    '-> Tensor', _match, _match_shape)


def match_neighbors(ptr: Tensor, index: Tensor,
                    weight: Tensor | None) -> Tensor:
    r"""Visits the nodes in a random order, and returns the lower index of each
    pair. A node takes its heaviest free neighbor, but none of negative weight.
    """
    order = torch.randperm(ptr.size(0) - 1, device='cpu')
    return _MATCH(ptr, index, weight, order)
