r"""Keeps gathered batches in step with the cache of an in-memory data set.

:meth:`InMemoryDataset.get` keeps each graph that it has read, as views of the
storage. That graph then counts, whatever is assigned to it or to the storage.
"""
from typing import Any

from torch import Tensor

from torch_geometric.data import Data, HeteroData
from torch_geometric.data._collate.layout import Name, Selection, stores_of
from torch_geometric.data._molecule_note import note_of, set_note

_attribute = object.__getattribute__


class _Unread:
    r"""A cached graph that turns into one of its class at its first use.

    To make its views would cost more than to gather it.
    """
    def __getattribute__(self, name: str) -> Any:
        state = _attribute(self, '__dict__')
        origin = state.get('_origin')
        if origin is not None:  # Or another thread came first.
            graph = _read(*origin[:2])
            set_note(graph, origin[3], origin[0].graphs[origin[1]])
            for store in graph.stores:
                store._parent = self
            state.update(vars(graph))
            object.__setattr__(self, '__class__', type(graph))
            state.pop('_origin', None)
        return getattr(self, name)


class _UnreadData(_Unread, Data):
    pass


class _UnreadHeteroData(_Unread, HeteroData):
    pass


def _read(selection: Selection, i: int) -> Any:
    layout = selection.layout
    graph = layout.cls()
    for kind, keys in layout.keys.items():
        if isinstance(kind, tuple):
            store = graph.get_edge_store(*kind)
        elif kind is not None:
            store = graph.get_node_store(kind)
        else:
            store = graph.stores[0]
        for key in keys:
            if tensor := layout.tensors.get((kind, key)):
                column = layout.stored.columns[tensor.number]
                start, stop = selection.span(i, tensor.number)
                store[key] = column.value.narrow(column.dim, start,
                                                 stop - start)
            else:
                store[key] = selection.items[kind, key][i]
    return graph


def _rows(selection: Selection) -> list[Any]:
    r"""Returns all that tells the graphs of one layout apart."""
    ends = selection.ends.tobytes()
    step = len(ends) // len(selection.graphs)
    rows = [ends[at:at + step] for at in range(0, len(ends), step)]
    if not selection.items:
        return rows
    return list(zip(rows, *selection.items.values(), strict=True))


def fill_cache(dataset: Any, selection: Selection) -> None:
    if vars(dataset).get('_data_list') is None:
        dataset._data_list = [None] * selection.layout.size
    cache, rows = dataset._data_list, None
    notes = note_of(dataset._data)
    is_typed = issubclass(selection.layout.cls, HeteroData)
    unread = _UnreadHeteroData if is_typed else _UnreadData
    for i, place in enumerate(selection.graphs):
        if cache[place] is None:
            rows = rows or _rows(selection)
            graph = object.__new__(unread)
            origin = selection, i, rows[i], notes
            _attribute(graph, '__dict__')['_origin'] = origin
            cache[place] = graph


def agrees_with_cache(dataset: Any, selection: Selection) -> bool:
    r"""Whether each of the graphs that is cached equals the stored one."""
    cache, layout = vars(dataset).get('_data_list'), selection.layout
    if cache is None:
        return True
    if type(cache) is not list:
        return False

    rows, source, read = None, layout.source, {}
    for i, place in enumerate(selection.graphs):
        graph = cache[place]
        if type(graph) in (_UnreadData, _UnreadHeteroData):
            rows = rows or _rows(selection)
            origin = _attribute(graph, '__dict__').get('_origin')
            if origin is None or origin[2] != rows[i]:
                return False
            earlier = origin[0].layout.source
            if earlier is not source and earlier != source:
                return False
            source = earlier  # Most likely that of the next graph too.
        elif type(graph) is layout.cls:
            read[i] = {
                kind: store._mapping
                for kind, store in stores_of(graph).items()
            }
            keys = [(kind, list(mapping)) for kind, mapping in read[i].items()]
            if keys != list(layout.keys.items()):
                return False
        elif graph is not None:
            return False

    return not read or (all(
        _are_views(read, name, selection) for name in layout.tensors) and all(
            type(graph[kind][key]) is type(items[i])
            and graph[kind][key] == items[i]
            for (kind, key), items in selection.items.items()
            for i, graph in read.items()))


def _are_views(graphs: dict[int, dict], name: Name,
               selection: Selection) -> bool:
    number = selection.layout.tensors[name].number
    column = selection.layout.stored.columns[number]
    width = 2 * len(selection.layout.tensors)
    starts = selection.ends[2 * number::width]
    stops = selection.ends[2 * number + 1::width]
    whole, dim, (kind, key) = column.value, column.dim, name
    address, strides, dtype = whole.data_ptr(), whole.stride(), whole.dtype
    step, shape = strides[dim] * dtype.itemsize, list(whole.shape)
    try:
        for i, graph in graphs.items():
            value, shape[dim] = graph[kind][key], stops[i] - starts[i]
            if (type(value) is not Tensor or value.dtype is not dtype
                    or value.shape != tuple(shape) or value.stride() != strides
                    or value.requires_grad):
                return False
            # An empty view has no address.
            if (value.data_ptr() != address + starts[i] * step
                    and value.numel() > 0):
                return False
    except RuntimeError:  # A sparse or nested tensor lacks some of these.
        return False
    return True
