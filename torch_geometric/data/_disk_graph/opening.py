r"""Maps all files of a graph on disk, and reads none of them."""
import os.path as osp
from typing import Any

from torch_geometric.data._disk_graph.arrays import Arrays
from torch_geometric.data._disk_graph.building import fill, read_manifest


class Files:
    def __init__(self, root: str) -> None:
        self.root = osp.abspath(osp.expanduser(root))
        if (manifest := read_manifest(self.root)) is None:
            raise FileNotFoundError(
                f"'{root}' holds no whole graph. Build it with "
                f"'OnDiskGraph.from_data' or 'OnDiskGraph.from_tables'")
        self.time_attr = manifest['time_attr']
        self.weight_attr = manifest['weight_attr']
        arrays = Arrays(osp.join(self.root, osp.basename(manifest['folder'])))
        self.graph = fill(arrays, manifest['stores'])
        self.stores = {store._key: store for store in self.graph.stores}

        # By type: the arrays of each order, the sorted pairs, and the IDs.
        self.sorted: dict[Any, Any] = {}
        self.pairs, self.ids = {}, {}
        for kind, record in zip(self.stores, manifest['stores'], strict=True):
            if 'ids' in record:
                self.ids[kind] = {
                    name: arrays.array(entry)
                    for name, entry in record['ids'].items()
                }
            if 'plain' in record:
                self.pairs[kind] = arrays.tensor(record['pairs'])
                self.sorted[kind] = {
                    order: {
                        name: arrays.tensor(entry)
                        for name, entry in record[order].items()
                    }
                    for order in record.keys() & {'plain', 'timed'}
                }

    def __reduce__(self) -> tuple:
        return Files, (self.root, )
