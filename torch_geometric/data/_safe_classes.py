r"""Lets a strict :obj:`torch.load` open graphs, batches and arrays."""
import torch

import torch_geometric.typing
from torch_geometric import _safe_arrays
from torch_geometric.data import batch, data, storage
from torch_geometric.data.hetero_data import HeteroData
from torch_geometric.data.temporal import TemporalData


def allow_graphs() -> None:
    r"""None of these runs code that a file chooses."""
    bases = (data.Data, HeteroData, TemporalData)
    torch.serialization.add_safe_globals([
        data.DataEdgeAttr,
        data.DataTensorAttr,
        storage.AttrType,
        storage.BaseStorage,
        storage.EdgeStorage,
        storage.GlobalStorage,
        storage.NodeStorage,
        batch.Batch,
        batch.DynamicInheritanceGetter,
        *[type(batch.Batch(_base_cls=base)) for base in bases],
    ])
    if torch_geometric.typing.WITH_PT26:  # Earlier ones take no other names.
        # The classes only get their state. No file can spell a line break.
        torch.serialization.add_safe_globals([
            *((value, name) for name, value in _safe_arrays.NAMES.items()),
            *((cls, f'\n{cls.__name__}') for cls in _safe_arrays.CLASSES),
        ])
