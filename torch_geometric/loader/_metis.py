r"""Partitions a graph with the :obj:`pymetis` package."""
import numpy as np
import torch
from torch import Tensor

import torch_geometric.backend
import torch_geometric.typing
from torch_geometric._torch import as_array


def has_extension() -> bool:
    return torch_geometric.backend.use_extensions is not False and (
        torch_geometric.typing.WITH_TORCH_SPARSE
        or torch_geometric.typing.WITH_METIS)


def metis_partition(indptr: Tensor, index: Tensor, num_parts: int,
                    recursive: bool) -> Tensor:
    try:
        import pymetis
    except ImportError as error:
        raise ImportError(
            "'ClusterData' needs METIS, which comes with the extra 'metis'. "
            "Run: pip install 'pyg-stable[metis]' (or: pip install pymetis)"
        ) from error
    from scipy.sparse import csr_array, tril

    size = len(indptr) - 1
    if num_parts < 1:
        raise ValueError(f"'num_parts' must be at least 1 (got {num_parts})")
    if num_parts >= size:  # METIS would print a complaint and go on.
        return torch.arange(size, device=index.device)

    # METIS reads past its arrays unless each edge stands once each way.
    ones = np.ones(len(index), dtype=bool)
    adj = csr_array((ones, as_array(index.cpu()), as_array(indptr.cpu())),
                    shape=(size, size), copy=True)
    lower = tril(adj + adj.T, k=-1, format='csr')
    adj = (lower + lower.T).sorted_indices()
    dtype = pymetis.zero_copy_dtype()
    graph = pymetis.CSRAdjacency(adj.indptr.astype(dtype),
                                 adj.indices.astype(dtype))
    _, parts = pymetis.part_graph(num_parts, graph, recursive=recursive)
    return torch.tensor(np.array(parts), dtype=torch.long, device=index.device)
