r"""Reads the seeds of a loader, and their times and labels, in any form."""
from typing import Any

import numpy as np
import torch
from torch import Tensor

from torch_geometric._validation import refuse
from torch_geometric.data import Data, HeteroData
from torch_geometric.data._edit.schema import knows_num_nodes


def as_tensor(values: Any) -> Tensor:
    if isinstance(values, Tensor):
        return values
    array = np.array(values)  # A copy, which has no negative strides.
    if array.dtype.kind == 'u' or array.size == 0:
        array = array.astype(np.int64)
    return torch.from_numpy(array)


def as_nodes(nodes: Any, size: int | None, name: str) -> Tensor:
    r"""Returns a vector: a mask as a mask, and anything else as an index."""
    nodes = as_tensor(nodes)
    if nodes.dim() > 1 and nodes.numel() != max(nodes.shape):
        raise ValueError(f"'{name}' must be a vector (got the shape "
                         f"{list(nodes.shape)}). Choose one of its columns")
    nodes = nodes.reshape(-1)
    if nodes.dtype != torch.bool:
        return _in_range(_whole(nodes, name), size, name)
    if size is not None and len(nodes) != size:
        refuse(f"A mask in '{name}' must have one entry for each of the "
               f"{size} nodes (got {len(nodes)})")
    return nodes


def as_index(nodes: Any, size: int | None, name: str) -> Tensor:
    nodes = as_nodes(nodes, size, name)
    return nodes.nonzero().view(-1) if nodes.dtype == torch.bool else nodes


def _whole(index: Tensor, name: str) -> Tensor:
    if index.dtype in (torch.int32, torch.int64):
        return index
    if index.is_floating_point() and not index.frac().eq(0).all():
        raise ValueError(f"'{name}' must hold the numbers of nodes, but it "
                         f"has fractions")
    return index.long()


def _in_range(index: Tensor, size: int | None, name: str) -> Tensor:
    for end in map(int, index.aminmax()) if index.numel() > 0 else ():
        if end < 0 or (size is not None and end >= size):
            raise IndexError(
                f"Found node {end} in the seeds '{name}', but each index must "
                f"lie in [0, {size or 'num_nodes'})")
    return index


def known_size(data: Any, node_type: str | None = None) -> int | None:
    r"""The number of nodes, unless it is remote or a guess from the edges."""
    if isinstance(data, HeteroData):
        if node_type not in data.node_types:
            raise ValueError(f"The graph has no node type {node_type!r}. It "
                             f"has {data.node_types}")
        store = data[node_type]
    elif isinstance(data, Data):
        store = data._store
    else:
        return None
    return store.num_nodes if knows_num_nodes(store) else None


def one_each(values: Any, count: int, name: str) -> Tensor | None:
    if values is None:
        return None
    is_list = isinstance(values, (list, tuple))
    values = as_tensor(values)
    if is_list and name == 'edge_label' and values.is_floating_point():
        values = values.to(torch.get_default_dtype())  # Times need float64.
    if values.shape[:1] != (count, ):
        refuse(f"'{name}' must have one entry for each of the {count} seeds, "
               f"in their order (got the shape {list(values.shape)})")
    return values


def read_nodes(data: Any, given: Any, times: Any) -> tuple[Any, Any]:
    r"""Returns :obj:`input_nodes` with a tensor in it, and the times. Beside a
    mask, there may be a time for each node of the graph.
    """
    kind, nodes = None, given
    if isinstance(given, str):
        kind, nodes = given, None
    elif _is_typed(given, str):
        kind, nodes = given
    elif not isinstance(data, Data) and not isinstance(given, Tensor):
        return given, times
    size = known_size(data, kind)
    if nodes is None:
        return given, times
    nodes = as_nodes(nodes, size, 'input_nodes')
    if times is not None and nodes.dtype == torch.bool:
        times = times if isinstance(times, Tensor) else as_tensor(times)
        if times.shape[:1] == nodes.shape:
            times = times[nodes.to(times.device)]
    return nodes if kind is None else (kind, nodes), times


def _is_typed(given: Any, cls: type) -> bool:
    return (isinstance(given, (list, tuple)) and len(given) == 2
            and isinstance(given[0], cls))


def read_pairs(data: Any, edge_type: Any, pairs: Any) -> Tensor:
    name = 'edge_label_index'
    if pairs is None:
        raise ValueError(f"The graph has no 'edge_index' to take the links "
                         f"from. Pass '{name}'")
    pairs = torch.stack(pairs) if _is_typed(pairs,
                                            Tensor) else as_tensor(pairs)
    if pairs.dim() != 2 or len(pairs) != 2 or pairs.dtype == torch.bool:
        raise ValueError(f"'{name}' must hold the numbers of nodes, in the "
                         f"shape [2, num_links] (got {list(pairs.shape)} of "
                         f"'{pairs.dtype}')")
    pairs = _whole(pairs, name)
    for end in (0, -1):
        _in_range(pairs[end], known_size(data, edge_type and edge_type[end]),
                  name)
    return pairs
