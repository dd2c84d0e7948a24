r"""Gives a sparse adjacency the edge features that `edge_index` would get.

There is one function for each kind of adjacency, since TorchScript needs the
result's type to be the argument's.
"""
from typing import Optional, Union

import torch
from torch import Tensor

from torch_geometric import corrections
from torch_geometric.typing import SparseTensor
from torch_geometric.utils import (
    add_self_loops,
    remove_self_loops,
    to_edge_index,
    to_torch_coo_tensor,
    to_torch_csr_tensor,
)

FillValue = Union[float, Tensor, str]

_VALUES_COUNT = corrections._Change(
    "Graph attention with 'edge_dim' takes the scalar values of a sparse "
    "matrix as its edge features")


def split_torch_sparse(
    adj_t: Tensor,
    edge_attr: Optional[Tensor],
    edge_dim: Optional[int],
    self_loops: bool,
    fill_value: FillValue,
    result_mode: str,
) -> tuple[Tensor, Optional[Tensor]]:
    r"""Returns the structure of :obj:`adj_t`, and a row of features for each
    of its entries. The features are :obj:`edge_attr`, in the order in which
    :obj:`adj_t` stores its entries, or else the values of :obj:`adj_t`.
    """
    is_coo = adj_t.layout == torch.sparse_coo
    if is_coo and edge_attr is not None:
        entries = adj_t._indices()  # Coalescing would change their order.
    elif is_coo:
        adj_t = adj_t.coalesce()
        entries = adj_t.indices()
    else:
        entries, _ = to_edge_index(adj_t)
    if edge_attr is None:
        edge_attr = _as_features(adj_t.values(), edge_dim, result_mode)

    size = (adj_t.size(0), adj_t.size(1))
    entries, edge_attr = _prepare(entries, edge_attr, size, self_loops,
                                  fill_value)
    if is_coo:
        return to_torch_coo_tensor(entries, None, size, True), edge_attr
    return to_torch_csr_tensor(entries, None, size, True), edge_attr


def split_sparse_tensor(
    adj_t: SparseTensor,
    edge_attr: Optional[Tensor],
    edge_dim: Optional[int],
    self_loops: bool,
    fill_value: FillValue,
    result_mode: str,
) -> tuple[SparseTensor, Optional[Tensor]]:
    r"""As :func:`split_torch_sparse`, for :obj:`torch_sparse`."""
    row, col, values = adj_t.coo()
    if edge_attr is None and values is not None:
        edge_attr = _as_features(values, edge_dim, result_mode)

    size = (adj_t.size(0), adj_t.size(1))
    entries, edge_attr = _prepare(torch.stack([row, col]), edge_attr, size,
                                  self_loops, fill_value)
    return SparseTensor(row=entries[0], col=entries[1], sparse_sizes=size,
                        is_sorted=True), edge_attr


def _as_features(values: Tensor, edge_dim: Optional[int],
                 result_mode: str) -> Optional[Tensor]:
    if values.dim() > 1:
        return values
    # Scalar values are mere placeholders to a layer that expects vectors.
    if result_mode == 'stock' or (edge_dim is not None and edge_dim > 1):
        return None
    if not torch.jit.is_scripting():
        if _VALUES_COUNT.is_unreported(result_mode):
            _VALUES_COUNT.report()
    return values


def _prepare(
    entries: Tensor,
    edge_attr: Optional[Tensor],
    size: tuple[int, int],
    self_loops: bool,
    fill_value: FillValue,
) -> tuple[Tensor, Optional[Tensor]]:
    if edge_attr is not None and edge_attr.size(0) == 1:  # Shared by all.
        edge_attr = edge_attr.repeat_interleave(entries.size(1), dim=0)
    if edge_attr is not None and edge_attr.size(0) != entries.size(1):
        raise ValueError(f"'edge_attr' has {edge_attr.size(0)} rows, but the "
                         f"adjacency stores {entries.size(1)} edges. Pass one "
                         f"row for each stored edge, in the stored order")

    if self_loops:
        edges, edge_attr = remove_self_loops(entries.flip([0]), edge_attr)
        # One call for each type, so that TorchScript finds its overload.
        if isinstance(fill_value, str):
            result = add_self_loops(edges, edge_attr, fill_value, size)
        elif isinstance(fill_value, Tensor):
            result = add_self_loops(edges, edge_attr, fill_value, size)
        else:
            result = add_self_loops(edges, edge_attr, fill_value, size)
        entries, edge_attr = result[0].flip([0]), result[1]

    # Sorted but not coalesced: repeated edges keep their own features.
    order = (entries[0] * size[1] + entries[1]).argsort(stable=True)
    if edge_attr is not None:
        edge_attr = edge_attr.index_select(0, order)
    return entries.index_select(1, order), edge_attr
