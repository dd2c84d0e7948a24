r"""Takes subgraphs on the CPU, with few passes over all edges."""
from typing import Any

import numpy as np
import torch
from torch import Tensor

from torch_geometric._ops import cached_csr
from torch_geometric._torch import as_array
from torch_geometric.utils._packed_sort import (
    is_host_index,
    is_long_edge_list,
    largest,
)

# A smaller graph is scanned as fast, and a larger one's CSR is much to keep.
_EDGES_FOR_CSR = range(2**16, 2**24)
_MAX_SHARE = 16  # From one in so many nodes or edges on, a scan is faster.


def edges_between(sources: Tensor, targets: Tensor,
                  edge_index: Tensor) -> Tensor:
    r"""Returns the mask of the edges whose ends are in two masks of nodes."""
    if is_long_edge_list(edge_index):
        try:
            return (sources.gather(0, edge_index[0])
                    & targets.gather(0, edge_index[1]))
        except (RuntimeError, IndexError):
            pass  # Indexing counts from the end, and has errors of its own.
    return sources[edge_index[0]] & targets[edge_index[1]]


def select_edges(edge_index: Tensor, mask: Tensor) -> Tensor:
    r"""Returns :obj:`edge_index[:, mask]`."""
    if is_long_edge_list(edge_index):
        kept = torch.from_numpy(np.flatnonzero(as_array(mask)))
        return edge_index.gather(1, kept.expand(2, -1))
    return edge_index[:, mask]


def find_hops(seeds: Tensor, num_hops: Any, edge_index: Tensor, relabel: bool,
              num_nodes: Any, flow: str,
              directed: bool) -> tuple[Tensor, Tensor, Tensor, Tensor] | None:
    r"""Returns the result of :func:`k_hop_subgraph`, or :obj:`None` to leave
    the call, and its errors, to plain operations.
    """
    if not (is_long_edge_list(edge_index) and is_host_index(seeds, 1)
            and edge_index.dtype == seeds.dtype == torch.long
            and type(num_nodes) is int and seeds.numel() > 0):
        return None
    near, far = (0, 1) if flow == 'target_to_source' else (1, 0)
    edges, roots, csr = as_array(edge_index), as_array(seeds), None
    if max(largest(roots), largest(edges[far])) >= num_nodes:
        return None
    if (edges.shape[1] in _EDGES_FOR_CSR
            and len(roots) * _MAX_SHARE < num_nodes <= edges.shape[1]):
        try:
            csr = cached_csr(edge_index[near], num_nodes)
        except IndexError:
            return None
    elif largest(edges[near]) >= num_nodes:
        return None

    is_reached = np.zeros(num_nodes, dtype=bool)
    is_reached[roots] = True
    followed = np.empty(0, dtype=np.int64)
    for _ in range(num_hops):
        followed = _edges_at(is_reached, edges[near], csr)
        is_reached[edges[far][followed]] = True
    if not directed:
        followed = _edges_at(is_reached, edges[near], csr)
        followed = followed[is_reached[edges[far][followed]]]
    if csr is not None:
        followed.sort()

    nodes, out = is_reached.nonzero()[0], edges[:, followed]
    mask = edge_index.new_zeros(edges.shape[1], dtype=torch.bool)
    mask.index_fill_(0, torch.from_numpy(followed), True)
    del followed
    number = np.empty(num_nodes, dtype=np.int64)
    number[nodes] = np.arange(len(nodes))
    if relabel:
        out = number[out]
    return _own(nodes), _own(out), _own(number[roots]), mask


def _own(array: np.ndarray) -> Tensor:
    # On the memory of an array, a tensor could not be resized.
    return torch.from_numpy(array).clone(memory_format=torch.contiguous_format)


def _edges_at(is_chosen: np.ndarray, ends: np.ndarray, csr: Any) -> np.ndarray:
    r"""Returns the edges that end at these nodes, ascending without a CSR."""
    if csr is not None:
        nodes, ptr = np.flatnonzero(is_chosen), as_array(csr.ptr)
        starts = ptr[nodes].astype(np.int64)
        counts = ptr[nodes + 1] - starts
        if (total := counts.sum()) * _MAX_SHARE < len(ends):
            places = (starts + counts - counts.cumsum()).repeat(counts)
            places += np.arange(total)
            return as_array(csr.order)[places].astype(np.int64)
    return is_chosen.take(ends).nonzero()[0]
