r"""Partitions a graph with the :obj:`pymetis` package."""
import numpy as np
import torch
from torch import Tensor

import torch_geometric.backend
import torch_geometric.typing
from torch_geometric._torch import as_array


def has_extension() -> bool:
    return torch_geometric.backend.use_extensions is not False and (
        torch_geometric.typing.WITH_COMPILED_SPARSE
        or torch_geometric.typing.WITH_COMPILED_METIS)


def metis_partition(indptr: Tensor, index: Tensor, num_parts: int,
                    recursive: bool, edge_weight: Tensor | None = None,
                    node_weight: Tensor | None = None) -> Tensor:
    try:
        import pymetis
    except ImportError as error:
        raise ImportError(
            "Partitioning needs METIS, which comes with the extra 'metis'. "
            "Run: pip install 'pyg-stable[metis]' (or: pip install pymetis)"
        ) from error
    from scipy.sparse import csr_array, tril

    size = len(indptr) - 1
    if num_parts < 1:
        raise ValueError(f"'num_parts' must be at least 1 (got {num_parts})")
    if num_parts >= size:  # METIS would print a complaint and go on.
        return torch.arange(size, device=index.device)

    # METIS reads past its arrays unless each edge stands once each way.
    weights = np.ones(len(index),
                      dtype=bool) if edge_weight is None else _whole(
                          edge_weight, len(index))
    adj = csr_array((weights, as_array(index.cpu()), as_array(indptr.cpu())),
                    shape=(size, size), copy=True)
    lower = tril(adj.maximum(adj.T), k=-1, format='csr')
    adj = (lower + lower.T).sorted_indices()
    dtype = pymetis.zero_copy_dtype()
    graph = pymetis.CSRAdjacency(adj.indptr.astype(dtype),
                                 adj.indices.astype(dtype))
    _, parts = pymetis.part_graph(
        num_parts, graph, recursive=recursive,
        eweights=None if edge_weight is None else adj.data.astype(dtype),
        vweights=None
        if node_weight is None else _whole(node_weight, size).astype(dtype))
    return torch.tensor(np.array(parts), dtype=torch.long, device=index.device)


def _whole(weight: Tensor, count: int) -> np.ndarray:
    r"""METIS takes positive integers, whose sum must not overflow."""
    values = as_array(weight.detach().cpu().double().reshape(-1))
    if len(values) != count or not np.isfinite(values).all():
        raise ValueError(f"Partitioning needs {count} finite weights")
    values = values - values.min(initial=0)
    if weight.is_floating_point() or values.sum() >= 2**30:
        values = values * (2**29 / (values.sum() or 1))
    return values.round().clip(min=1).astype(np.int64)
