r"""The two stores of a graph on disk, which can only be read."""
from typing import Any

import torch
from torch import Tensor

from torch_geometric.data import (
    EdgeAttr,
    EdgeLayout,
    FeatureStore,
    GraphStore,
    TensorAttr,
)
from torch_geometric.data._disk_graph.opening import Files


def _refuse(*args: Any) -> bool:
    raise TypeError("A graph on disk cannot be changed. Build another, or "
                    "change the result of 'to_data()'")


class DiskFeatureStore(FeatureStore):
    def __init__(self, files: Files) -> None:
        super().__init__()
        self.files = files

    _put_tensor = _remove_tensor = _refuse

    def _get_tensor(self, attr: TensorAttr) -> Tensor | None:
        store = self.files.stores.get(attr.group_name, {})
        if not isinstance(value := store.get(attr.attr_name), Tensor):
            return None
        return value if attr.index is None else value[attr.index]

    def _get_tensor_size(self, attr: TensorAttr) -> torch.Size | None:
        value = self._get_tensor(attr)
        return None if value is None else value.size()

    def get_all_tensor_attrs(self) -> list[TensorAttr]:
        return [
            TensorAttr(store._key, name)
            for store in self.files.graph.node_stores
            for name, value in store.items()
            if isinstance(value, Tensor) and store.is_node_attr(name)
        ]


class DiskGraphStore(GraphStore):
    def __init__(self, files: Files) -> None:
        super().__init__()
        self.files = files

    _put_edge_index = _remove_edge_index = _refuse

    def _get_edge_index(self, attr: EdgeAttr) -> tuple[Tensor, Tensor] | None:
        if attr.edge_type not in self.files.sorted:
            return None
        if attr.layout == EdgeLayout.COO:
            return tuple(self.files.stores[attr.edge_type].edge_index)
        return self._edge_to_layout(attr, attr.layout)[:2]

    def get_all_edge_attrs(self) -> list[EdgeAttr]:
        return [
            EdgeAttr(kind, EdgeLayout.COO, size=self.files.stores[kind].size())
            for kind in self.files.sorted
        ]

    def _edge_to_layout(self, attr: EdgeAttr, layout: EdgeLayout,
                        store: bool = False) -> tuple:
        if layout == EdgeLayout.CSC:
            own = self.files.sorted[attr.edge_type]['plain']
            return own['row'].long(), own['colptr'], own['perm']
        size = self.files.stores[attr.edge_type].size()
        return super()._edge_to_layout(
            EdgeAttr(attr.edge_type, EdgeLayout.COO, size=size), layout)
