r"""Pairs a graph's edges with the messages of a layer that adds self-loops."""
import torch
from torch import Tensor

from torch_geometric.utils import scatter


def message_of_each_edge(edge_index: Tensor, source: Tensor,
                         target: Tensor) -> Tensor | None:
    r"""Returns where each edge is among the messages, or :obj:`None` if the
    layer did not just move the loops to the end and add the missing ones.
    """
    row, col = edge_index[0], edge_index[1]
    is_loop, sends_loop = row == col, source == target
    edges = torch.arange(len(row), device=row.device)
    count = int((~is_loop).sum())
    nodes = torch.arange(max(len(source) - count, 0), device=row.device)

    if (len(source) > count and not sends_loop[:count].any()
            and sends_loop[count:].all() and (source[count:] == nodes).all()
            and (row[is_loop] < len(nodes)).all()):
        return torch.where(is_loop, count + row, (~is_loop).cumsum(0) - 1)
    if len(source) >= len(row) and sends_loop[len(row):].all():
        return edges
    return None


def to_messages(mask: Tensor, position: Tensor, count: int) -> Tensor:
    r"""Repeated loops share a message, and an added loop is not masked."""
    out = scatter(mask, position, dim_size=count, reduce='mean')
    return out + out.new_ones(count).index_fill(0, position, 0)
