r"""Pairs each node with a free neighbor, as Graclus does."""
import torch
from torch import Tensor

from torch_geometric._ops.dispatch.backends import run_kernel
from torch_geometric._ops.operation import Operation
from torch_geometric._ops.sampling.csc_graph import (
    CSCGraph,
    check_nodes,
    on_host,
)
from torch_geometric._ops.transfer import to_device, to_host


class Match(Operation):
    schema = ('match(Tensor ptr, Tensor index, Tensor? weight, Tensor order) '
              '-> Tensor')

    def shape(self, ptr: Tensor, order: Tensor, **_: object) -> Tensor:
        return ptr.new_empty(order.size(0), dtype=torch.long)

    def run(self, ptr: Tensor, index: Tensor, weight: Tensor | None,
            order: Tensor) -> Tensor:
        device = ptr.device
        ptr, index, weight = to_host(ptr, index, weight)
        graph, order = CSCGraph(ptr, index, len(order)), on_host(order).long()
        check_nodes(order, len(graph.ptr) - 1, 'the order')
        if weight is not None:
            weight = _checked(weight, len(index))
        out = run_kernel('match', order, ptr=graph.ptr, index=graph.index,
                         weight=weight, order=order)
        return to_device(out, device)


def _checked(weight: Tensor, num_edges: int) -> Tensor:
    if weight.numel() != num_edges:
        raise ValueError(f"'weight' needs one value for each of the "
                         f"{num_edges} edges (got {list(weight.shape)})")
    weight = weight.detach().double().contiguous().view(-1)
    if bool(weight.isnan().any()):
        raise ValueError("'weight' holds NaN, so no edge is the heaviest. "
                         "Look for a division by zero where it is made")
    return weight


_MATCH = Match().registered


def match_neighbors(ptr: Tensor, index: Tensor,
                    weight: Tensor | None) -> Tensor:
    r"""Visits the nodes in a random order, and returns the lower index of each
    pair. A node takes its heaviest free neighbor, but none of negative weight.
    """
    order = torch.randperm(ptr.size(0) - 1, device='cpu')
    return _MATCH(ptr, index, weight, order)
