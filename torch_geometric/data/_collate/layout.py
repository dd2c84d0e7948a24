r"""Where graphs lie in the storage of an :class:`InMemoryDataset`."""
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from torch_geometric._torch import as_array, is_eager
from torch_geometric.data.storage import N_KEYS

_DTYPES = {
    torch.bool, torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64,
    torch.float16, torch.float32, torch.float64
}


class Column(NamedTuple):
    r"""A tensor of the storage."""
    value: Tensor
    array: np.ndarray
    slices: np.ndarray
    dim: int
    is_index: bool
    number: int  # Among the tensors.


class Layout(NamedTuple):
    r"""What holds for all graphs, as long as :obj:`source` does."""
    source: list[tuple]
    size: int
    keys: list[str]  # Of a graph, in their order.
    columns: dict[str, Column]
    lists: list[str]  # The other keys.
    counted: str  # The key that tells the number of nodes.


def describe(dataset: Any) -> list[tuple]:
    r"""Returns a value that changes with all that a layout depends on."""
    if type(dataset.slices) is not dict:
        return []
    store = dataset._data._store
    mapping = store._mapping
    source: list[tuple] = [(key, _describe(mapping[key]), _describe(slices))
                           for key, slices in dataset.slices.items()
                           if key in mapping]
    if '_num_nodes' in vars(store) or '_num_nodes' in mapping:
        source.append(('num_nodes', type(store._num_nodes), None))
    return source


def _describe(value: Any) -> Any:
    if type(value) is not Tensor:
        return type(value)
    try:
        return (value.data_ptr(), value.shape, value.stride(), value.dtype,
                value.requires_grad)
    except RuntimeError:  # A sparse or nested tensor lacks some of these.
        return Tensor


def lay_out(dataset: Any, source: list[tuple]) -> Layout | None:
    r"""Returns :obj:`None` if an attribute has rules of its own."""
    mapping, size = dataset._data._store._mapping, dataset.len()
    columns: dict[str, Column] = {}
    lists = []
    for key, kind, slices in source:
        if (type(key) is not str or key == 'ptr' or 'batch' in key
                or (key == 'num_nodes' and slices is not None)):
            return None
        if kind is list:
            lists.append(key)
            continue
        column = None if slices is None else _column(
            key, mapping[key], dataset.slices[key], len(columns))
        if column is None or column.slices.shape != (size + 1, ):
            return None
        columns[key] = column

    counted = _counted_key(columns, lists)
    # A single graph is stored as it is.
    if counted is None or not columns or size < 2:
        return None
    keys = [key for key, *_ in source]
    return Layout(source, size, keys, columns, lists, counted)


def _column(key: str, value: Any, slices: Any, number: int) -> Column | None:
    if not (_is_plain(value) and _is_plain(slices)
            and slices.dtype == torch.long):
        return None
    # From four dimensions on, `torch.cat` keeps the channels last.
    if value.dim() == 0 or (value.dim() > 3 and not value.is_contiguous()):
        return None
    is_index = 'index' in key or key == 'face'
    if is_index and value.dtype not in (torch.int32, torch.int64):
        return None
    # An alias stays on this memory, also if `value.data` is assigned.
    value = value.detach()
    return Column(value, as_array(value), as_array(slices),
                  value.dim() - 1 if is_index else 0, is_index, number)


def _is_plain(value: Any) -> bool:
    return (type(value) is Tensor and value.is_cpu and is_eager(value)
            and value.dtype in _DTYPES and not value.requires_grad
            and not value.is_neg())


def _counted_key(columns: dict[str, Column], lists: list[str]) -> str | None:
    r"""Follows :obj:`NodeStorage.num_nodes`, as far as that need not guess."""
    if 'num_nodes' in lists:
        return 'num_nodes'
    named = [key for key in columns if 'node' in key]
    if not named and columns.keys().isdisjoint(('x', 'pos', 'edge_index')):
        return None  # Such a batch may have no `batch`.
    return next(iter([key for key in columns if key in N_KEYS] + named), None)


class Selection(NamedTuple):
    r"""Some graphs. The arrays have a row for each column."""
    layout: Layout
    graphs: list[int]
    starts: list[list[int]]
    stops: list[list[int]]
    sizes: np.ndarray
    ptr: np.ndarray
    items: dict[str, list[Any]]


def select(dataset: Any, layout: Layout,
           graphs: list[int]) -> Selection | None:
    r"""Returns :obj:`None` for bad slices, and for a list of other things than
    strings, since collating looks into those.
    """
    store, size = dataset._data._store, layout.size
    if min(graphs) < 0 or max(graphs) >= size:
        return None
    items = {}
    for key in layout.lists:
        is_count = key == 'num_nodes'
        values = store._num_nodes if is_count else store[key]
        if len(values) != size:
            return None
        items[key] = [values[i] for i in graphs]
        if set(map(type, items[key])) != {int if is_count else str}:
            return None

    columns = layout.columns.values()
    pairs = np.array(graphs, dtype=np.int64) + np.arange(2)[:, None]
    ends = np.array([column.slices[pairs] for column in columns])
    starts, stops = ends.swapaxes(0, 1).tolist()
    sizes = ends[:, 1] - ends[:, 0]
    if ends.min() < 0 or sizes.min() < 0 or any(
            max(stops[column.number]) > column.array.shape[column.dim]
            for column in columns):
        return None
    ptr = np.zeros((len(columns), len(graphs) + 1), dtype=np.int64)
    sizes.cumsum(axis=1, out=ptr[:, 1:])
    return Selection(layout, graphs, starts, stops, sizes, ptr, items)
