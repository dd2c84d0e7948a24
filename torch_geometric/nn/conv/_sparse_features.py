r"""Gives a sparse adjacency the edge features that `edge_index` would get.

There is one function for each kind of adjacency, since TorchScript needs the
result's type to be the argument's.
"""
from typing import Optional, Union

import torch
from torch import Tensor

from torch_geometric.typing import SparseTensor
from torch_geometric.utils import (
    add_self_loops,
    remove_self_loops,
    to_edge_index,
    to_torch_coo_tensor,
    to_torch_csr_tensor,
)

FillValue = Union[float, Tensor, str]


def split_torch_sparse(
    adj_t: Tensor,
    edge_attr: Optional[Tensor],
    takes_scalars: bool,
    self_loops: bool,
    fill_value: FillValue,
) -> tuple[Tensor, Optional[Tensor]]:
    r"""Returns the structure of :obj:`adj_t`, and a row of features for each
    of its entries. The features are :obj:`edge_attr`, in the order in which
    :obj:`adj_t` stores its entries, or else the values of :obj:`adj_t`.
    """
    is_coo = adj_t.layout == torch.sparse_coo
    if is_coo and edge_attr is None:  # Or it would change their order.
        adj_t = adj_t.coalesce()
    entries, values = to_edge_index(adj_t)
    if edge_attr is None and (takes_scalars or values.dim() > 1):
        edge_attr = values

    size = (adj_t.size(0), adj_t.size(1))
    entries, edge_attr = _prepare(entries, edge_attr, size, self_loops,
                                  fill_value)
    if is_coo:
        return to_torch_coo_tensor(entries, None, size, True), edge_attr
    return to_torch_csr_tensor(entries, None, size, True), edge_attr


def split_sparse_tensor(
    adj_t: SparseTensor,
    edge_attr: Optional[Tensor],
    takes_scalars: bool,
    self_loops: bool,
    fill_value: FillValue,
) -> tuple[SparseTensor, Optional[Tensor]]:
    r"""As :func:`split_torch_sparse`, for :obj:`torch_sparse`."""
    row, col, values = adj_t.coo()
    if edge_attr is None and values is not None:
        edge_attr = values if takes_scalars or values.dim() > 1 else None

    size = (adj_t.size(0), adj_t.size(1))
    entries, edge_attr = _prepare(torch.stack([row, col]), edge_attr, size,
                                  self_loops, fill_value)
    return SparseTensor(row=entries[0], col=entries[1], sparse_sizes=size,
                        is_sorted=True), edge_attr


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
