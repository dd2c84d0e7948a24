r"""Where graphs lie in the storage of an :class:`InMemoryDataset`."""
import math
from array import array
from typing import Any, NamedTuple

import torch
from torch import Tensor

from torch_geometric._ops import Column, Columns, as_column
from torch_geometric._torch import is_eager
from torch_geometric.data import Data, HeteroData
from torch_geometric.data._node_count import _FOR_EACH_NODE
from torch_geometric.data.storage import N_KEYS

# The type of a store, which is `None` for the global one, and a key in it.
Name = tuple[Any, str]

_DTYPES = {
    torch.bool, torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64,
    torch.float16, torch.float32, torch.float64
}


class Attribute(NamedTuple):
    r"""A tensor of the storage."""
    number: int  # Among the columns.
    is_index: bool
    row_bytes: int


class Layout(NamedTuple):
    r"""What holds for all graphs, as long as :obj:`source` does."""
    source: list[tuple]
    size: int
    cls: type
    keys: dict[Any, list[str]]  # Of each store of a graph, in their order.
    tensors: dict[Name, Attribute]
    stored: Columns
    lists: list[Name]  # The other keys.
    counted: dict[Any, str]  # The key that tells a store's number of nodes.


def stores_of(graph: Any) -> dict[Any, Any]:
    if isinstance(graph, Data):
        return {None: graph._store}
    return {
        None: graph._global_store,
        **graph._node_store_dict,
        **graph._edge_store_dict
    }


def describe(dataset: Any) -> list[tuple]:
    r"""Returns a value that changes with all that a layout depends on."""
    source: list[tuple] = []
    for kind, store in stores_of(dataset._data).items():
        sliced, mapping = dataset.slices, store._mapping
        if kind is not None and type(sliced) is dict:
            sliced = sliced.get(kind, {})
        if type(sliced) is not dict:
            return []
        values = [(key, _describe(mapping[key]), _describe(slices))
                  for key, slices in sliced.items() if key in mapping]
        if '_num_nodes' in vars(store) or '_num_nodes' in mapping:
            values.append(('num_nodes', type(store._num_nodes), None))
        source.append((type(dataset._data), kind, values))
    return source


def _describe(value: Any) -> Any:
    if type(value) is not Tensor:
        return type(value)
    try:
        return (value.data_ptr(), value.shape, value.stride(), value.dtype,
                value.requires_grad, value.untyped_storage().nbytes())
    except RuntimeError:  # A sparse or nested tensor lacks some of these.
        return Tensor


def lay_out(dataset: Any, source: list[tuple]) -> Layout | None:
    r"""Returns :obj:`None` if an attribute has rules of its own."""
    stores, size = stores_of(dataset._data), dataset.len()
    is_typed = isinstance(dataset._data, HeteroData)
    layout = Layout(source, size, type(dataset._data), {}, {}, Columns([]), [],
                    {})
    for _, kind, values in source:
        sliced = dataset.slices
        sliced = sliced if kind is None else sliced.get(kind)
        has_nodes = isinstance(kind, str) or not is_typed
        layout.keys[kind] = [key for key, *_ in values]
        for key, form, slices in values:
            if (type(key) is not str or key == 'ptr' or 'batch' in key or
                (key == 'num_nodes' and (slices is not None or not has_nodes))
                    or (kind is None and key in stores)):
                return None
            if form is list:
                layout.lists.append((kind, key))
                continue
            is_index = (isinstance(kind, tuple) and 'index' in key
                        if is_typed else 'index' in key or key == 'face')
            column = None if slices is None else _column(
                stores[kind][key], sliced[key], is_index)
            if column is None or column.slices.shape != (size + 1, ):
                return None
            if is_typed and is_index and not _joins_types(
                    column.value, kind, stores):
                return None
            values_in_row = math.prod(column.before + column.after)
            layout.tensors[kind, key] = Attribute(
                len(layout.tensors), is_index,
                values_in_row * column.value.itemsize)
            layout.stored.columns.append(column)

        if has_nodes:
            if (counted := _counted_key(layout, kind)) is None:
                return None
            layout.counted[kind] = counted

    # A dense matrix may overrule a count that is only taken from a name.
    if any(key in ('adj', 'adj_t') for _, key in layout.tensors) and any(
            key != 'num_nodes' and key not in N_KEYS
            for key in layout.counted.values()):
        return None
    # A single graph is stored as it is.
    return layout if layout.tensors and size >= 2 else None


def _joins_types(index: Tensor, kind: tuple, stores: dict[Any, Any]) -> bool:
    r"""Whether shifting each row by its type keeps the shape and the dtype."""
    return (index.shape[:-1] == (2, ) and index.dtype == torch.long
            and kind[0] in stores and kind[-1] in stores)


def _column(value: Any, slices: Any, is_index: bool) -> Column | None:
    if not (_is_plain(value) and _is_plain(slices)):
        return None
    # From four dimensions on, `torch.cat` keeps the channels last.
    if value.dim() == 0 or (value.dim() > 3 and not value.is_contiguous()):
        return None
    if is_index and value.dtype not in (torch.int32, torch.int64):
        return None
    return as_column(value, slices, value.dim() - 1 if is_index else 0)


def _is_plain(value: Any) -> bool:
    return (type(value) is Tensor and value.is_cpu and is_eager(value)
            and value.dtype in _DTYPES and not value.requires_grad
            and not value.is_neg())


def _counted_key(layout: Layout, kind: Any) -> str | None:
    r"""Follows :obj:`NodeStorage.num_nodes`, as far as that need not guess."""
    if (kind, 'num_nodes') in layout.lists:
        return 'num_nodes'
    keys = [key for key in layout.keys[kind] if (kind, key) in layout.tensors]
    named = sorted((key for key in keys if 'node' in key),
                   key=lambda key: not key.startswith(_FOR_EACH_NODE))
    if not named and {'x', 'pos', 'edge_index'}.isdisjoint(keys):
        return None  # Such a batch may have no `batch`.
    return next(iter([key for key in keys if key in N_KEYS] + named), None)


class Selection(NamedTuple):
    r"""Some graphs, with what :meth:`Columns.locate` says of them."""
    layout: Layout
    graphs: list[int]
    ends: array
    ptr: array
    items: dict[Name, list[Any]]

    def span(self, i: int, number: int) -> array:
        r"""Returns both ends of one graph's slice of one column."""
        at = 2 * (i * len(self.layout.tensors) + number)
        return self.ends[at:at + 2]

    def ptr_of(self, number: int) -> array:
        step = len(self.graphs) + 1
        return self.ptr[number * step:(number + 1) * step]


def select(dataset: Any, layout: Layout,
           graphs: list[int]) -> Selection | None:
    r"""Returns :obj:`None` for bad slices, and for a list of other things than
    strings, since collating looks into those.
    """
    stores, size = stores_of(dataset._data), layout.size
    if min(graphs) < 0 or max(graphs) >= size:
        return None
    items = {}
    for kind, key in layout.lists:
        is_count = key == 'num_nodes'
        values = stores[kind]._num_nodes if is_count else stores[kind][key]
        if len(values) != size:
            return None
        items[kind, key] = [values[i] for i in graphs]
        if set(map(type, items[kind, key])) != {int if is_count else str}:
            return None

    places = layout.stored.locate(graphs)
    return places and Selection(layout, graphs, *places, items)
