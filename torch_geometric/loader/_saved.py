r"""Keeps what a loader saved for one graph from serving another."""
import os.path as osp
from typing import Any

import torch

from torch_geometric.data._store.fingerprint import digest, digest_array
from torch_geometric.index import ptr2index
from torch_geometric.io import fs


def keyed_path(path: str, data: Any, *settings: Any) -> str:
    edges = digest_array(data.edge_index.long())
    key = digest(edges, int(data.num_nodes), settings)
    stem, suffix = osp.splitext(path)
    return f'{stem}-{key[:10]}{suffix}'


def find_partition(path: str, data: Any,
                   sparse_format: str) -> tuple[str, Any]:
    r"""Returns where the graph's partition belongs, and it, if it is there."""
    if osp.exists(path):
        if _fits(partition := fs.torch_load(path), data, sparse_format):
            return path, partition
        path = keyed_path(path, data, sparse_format)
    return path, fs.torch_load(path) if osp.exists(path) else None


def _fits(partition: Any, data: Any, sparse_format: str) -> bool:
    nodes, edges = partition.node_perm, partition.edge_perm
    if (partition.sparse_format != sparse_format
            or (len(nodes), len(edges)) != (data.num_nodes, data.num_edges)):
        return False
    ends = [ptr2index(partition.indptr), partition.index]
    return all(
        torch.equal(nodes[end],
                    own.to(nodes)[edges])
        for end, own in zip(ends[::1 if sparse_format == 'csr' else -1],
                            data.edge_index, strict=True))
