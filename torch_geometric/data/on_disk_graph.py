r"""One graph that is larger than memory."""
import copy
import os.path as osp
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor

from torch_geometric.data import Data, HeteroData
from torch_geometric.data._disk_graph import building
from torch_geometric.data._disk_graph.importing import Numbering
from torch_geometric.data._disk_graph.opening import Files
from torch_geometric.data._disk_graph.stores import (
    DiskFeatureStore,
    DiskGraphStore,
)
from torch_geometric.data._disk_graph.tables import (
    Table,
    decode_ids,
    encode_ids,
)


class OnDiskGraph(tuple):
    r"""A graph whose features and sorted edges are memory-mapped files.

    It is a pair of a :class:`FeatureStore` and a :class:`GraphStore`, so the
    neighbor loaders take it. They give the batches of the same graph in
    memory.

    .. code-block:: python

        graph = OnDiskGraph.from_data('my_graph', data)
        loader = NeighborLoader(graph, [15, 10], batch_size=1024)

    Args:
        root (str): A folder that :meth:`from_data` or :meth:`from_tables` has
            written.
    """
    def __new__(cls, root: str) -> 'OnDiskGraph':
        files = Files(root)
        return super().__new__(
            cls, (DiskFeatureStore(files), DiskGraphStore(files)))

    def __reduce__(self) -> tuple:
        return type(self), (self.root, )

    @property
    def root(self) -> str:
        r"""The graph's folder."""
        return self[0].files.root

    @classmethod
    def from_data(cls, root: str, data: Data | HeteroData,
                  time_attr: str | None = None, weight_attr: str | None = None,
                  force_reload: bool = False) -> 'OnDiskGraph':
        r"""Writes a graph to a folder, unless it is there, and opens it.

        Args:
            root (str): The folder.
            data (Data or HeteroData): The graph.
            time_attr (str, optional): The attribute that loaders will sample
                by time with. (default: :obj:`None`)
            weight_attr (str, optional): The attribute that loaders will take
                as the odds of an edge. (default: :obj:`None`)
            force_reload (bool, optional): Whether to replace a graph that is
                in the folder. (default: :obj:`False`)
        """
        building.build_once(osp.expanduser(root), building.digest_data(data),
                            lambda files: building.write_data(files, data),
                            force_reload, time_attr=time_attr,
                            weight_attr=weight_attr)
        return cls(root)

    @classmethod
    def from_tables(cls, root: str, nodes: Table | Mapping[str, Table],
                    edges: Table | Mapping[tuple[str, str, str], Table],
                    time_attr: str | None = None,
                    weight_attr: str | None = None,
                    force_reload: bool = False) -> 'OnDiskGraph':
        r"""Builds a graph in chunks from Parquet or :obj:`.npy` files. Nodes
        and edges are numbered in the order of their rows.

        Args:
            root (str): The folder.
            nodes (Table or Dict[str, Table]): The nodes, or those of each
                type.
            edges (Table or Dict[Tuple[str, str, str], Table]): The edges, or
                those of each type.
            time_attr (str, optional): As in :meth:`from_data`.
            weight_attr (str, optional): As in :meth:`from_data`.
            force_reload (bool, optional): As in :meth:`from_data`.
        """
        groups: list[Any] = [
            {None: tables} if isinstance(tables, Table) else tables
            for tables in (nodes, edges)
        ]  # yapf: disable
        building.build_once(
            osp.expanduser(root), building.digest_tables(*groups),
            lambda files: building.write_tables(files, *groups), force_reload,
            time_attr=time_attr, weight_attr=weight_attr)
        return cls(root)

    def to_data(self) -> Data | HeteroData:
        r"""Returns the graph with memory-mapped tensors. Nothing is read, and
        no change to it reaches the files.
        """
        return copy.copy(self[0].files.graph)

    def node_ids(
            self,
            node_type: str | None = None,
            index: Any = slice(None),
    ) -> np.ndarray:
        r"""Returns the IDs that the table gave to these nodes."""
        count, ids = self._nodes(node_type)
        index = index.cpu().numpy() if isinstance(index, Tensor) else index
        given = ids['given'] if ids else np.arange(count)
        return decode_ids(np.atleast_1d(given[index]))

    def node_index(self, ids: Any, node_type: str | None = None) -> Tensor:
        r"""Returns the number of the node with each of these IDs."""
        count, own = self._nodes(node_type)
        nodes = Numbering(count, own.get('sorted'), own.get('order'))
        index, is_unknown = nodes.find(encode_ids(ids))
        if is_unknown.any():
            raise KeyError(f"No node has the ID "
                           f"{list(ids)[is_unknown.argmax()]!r}")
        return torch.from_numpy(index)

    def _nodes(self, node_type: str | None) -> tuple[int, dict[str, Any]]:
        files = self[0].files
        stores = {store._key: store for store in files.graph.node_stores}
        if node_type not in stores:
            raise KeyError(f"The node types are {list(stores)} (got "
                           f"{node_type!r})")
        return stores[node_type].num_nodes, files.ids.get(node_type, {})

    def __repr__(self) -> str:
        return f'{type(self).__name__}({self.root!r})'


def files_of(data: Any) -> Files | None:
    r"""Returns the files, if the data is the two stores of a graph on disk."""
    if (isinstance(data, (tuple, list)) and len(data) == 2
            and type(data[0]) is DiskFeatureStore
            and type(data[1]) is DiskGraphStore
            and data[0].files.root == data[1].files.root):
        return data[0].files
    return None


def as_mapped_data(data: Any) -> Any:
    r"""A graph on disk is filtered as one in memory is."""
    return data if (files := files_of(data)) is None else copy.copy(
        files.graph)
