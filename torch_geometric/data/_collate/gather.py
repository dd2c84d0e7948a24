r"""Makes a batch straight from the storage of an :class:`InMemoryDataset`.

Whatever is not known to give the batch of :meth:`Batch.from_data_list` is
declined, bad input too. The caller then collates graph by graph.
"""
import functools
import itertools
from array import array
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Subset

from torch_geometric._ops import Join
from torch_geometric._torch import is_eager
from torch_geometric._unchanged import why_class_differs, why_replaced
from torch_geometric.data import Batch, Data, HeteroData, InMemoryDataset
from torch_geometric.data._collate.cache import agrees_with_cache, fill_cache
from torch_geometric.data._collate.layout import (
    Layout,
    Selection,
    describe,
    lay_out,
    select,
    stores_of,
)
from torch_geometric.data._molecule_note import pick_notes
from torch_geometric.data.storage import EdgeStorage, NodeStorage

# From here on copying outweighs the calls, and `torch.cat` has more threads.
_MAX_BYTES_PER_GRAPH = 2**16
_READERS = ('__getitem__', 'get', 'indices', 'len')
_RULES: dict[type, dict[type, tuple[str, ...]]] = {
    Data: {
        Data: ('__inc__', '__cat_dim__', 'num_nodes'),
    },
    HeteroData: {
        HeteroData: ('__inc__', '__cat_dim__', '__getitem__', 'stores_as'),
        NodeStorage: ('num_nodes', 'can_infer_num_nodes'),
        EdgeStorage: ('size', ),
    },
}


def has_known_rules(graphs: Any) -> bool:
    r"""Whether reading and collating these runs no code of the user's."""
    base = Data if isinstance(graphs, Data) else HeteroData
    cls: type = type(graphs)
    return (isinstance(graphs, base) and _only_adds(cls, base)
            and not any(why_class_differs(*x) for x in _RULES[base].items())
            and not why_class_differs(Batch, ('from_data_list', ))
            and _batch_class(cls).__bases__[-1] is cls)


def _only_adds(cls: type, base: type) -> bool:
    r"""Whether a subclass has new members alone, and overrides none."""
    return type(cls) is type(base) and not any(
        _overrides(name, value, base)
        for own in cls.__mro__ if own not in base.__mro__
        for name, value in vars(own).items())


def _overrides(name: str, value: Any, base: type) -> bool:
    if name.startswith('__'):  # Python itself puts plain values there.
        return name == '__slots__' or ('annotate' not in name and
                                       (callable(value)
                                        or hasattr(value, '__get__')))
    return name != '_abc_impl' and hasattr(base, name)


def stored_graphs(dataset: Any) -> Any:
    r"""Returns the concatenated graphs of a data set, or of its subset, if it
    reads them with no code of the user's, and :obj:`None` otherwise.
    """
    while type(dataset) is Subset:
        dataset = dataset.dataset
    if (not isinstance(dataset, InMemoryDataset)
            or why_replaced(dataset, InMemoryDataset, _READERS)
            or hasattr(type(dataset), '__getitems__')):
        return None
    state = vars(dataset)
    if ('__getitems__' in state or state.get('transform', True) is not None
            or hasattr(type(dataset), 'transform')):
        return None
    return state.get('_data')


class Gatherer:
    r"""Gathers the batches of a data set, which may change between them."""
    def __init__(self, dataset: Any) -> None:
        self.dataset = dataset
        self._source: list[tuple] | None = None
        self._layout: Layout | None = None

    def __call__(self, indices: Sequence[Any],
                 follow_batch: Iterable[str] | None,
                 exclude_keys: Iterable[str] | None) -> Batch | None:
        dataset = self.dataset
        # In PyTorch 2.5, `get_default_device` overlooks `with torch.device`.
        if (not has_known_rules(stored_graphs(dataset)) or not is_eager()
                or not torch.empty(0).is_cpu):
            return None
        while type(dataset) is Subset:
            indices = [dataset.indices[i] for i in indices]
            dataset = dataset.dataset

        if (source := describe(dataset)) != self._source:
            self._source, self._layout = source, lay_out(dataset, source)
        if self._layout is None or not (numbers := _integers(indices)):
            return None
        chosen = dataset._indices
        chosen = range(self._layout.size) if chosen is None else chosen
        if not (graphs := _integers([chosen[i] for i in numbers])):
            return None
        selection = select(dataset, self._layout, graphs)
        if (selection is None or _is_large(selection)
                or not agrees_with_cache(dataset, selection)):
            return None
        batch = _collate(dataset._data, selection, set(follow_batch or ()),
                         set(exclude_keys or ()))
        if batch is not None:
            pick_notes(batch, dataset._data, graphs)
            fill_cache(dataset, selection)
        return batch


def _integers(values: Sequence[Any]) -> list[int] | None:
    if set(map(type, values)) == {int}:
        return list(values)
    return [int(x) for x in values] if all(map(_is_integer, values)) else None


def _is_integer(value: Any) -> bool:
    if isinstance(value, Tensor):
        return value.dim() == 0 and value.dtype == torch.long
    return isinstance(value, int | np.integer)


def _is_large(selection: Selection) -> bool:
    layout, count = selection.layout, len(selection.graphs)
    totals, size = selection.ptr[count::count + 1], 0
    for number, is_index, row_bytes in layout.tensors.values():
        # An index is also checked and shifted.
        size += row_bytes * totals[number] * (2 if is_index else 1)
    stores = len(layout.keys)  # Each adds to the calls.
    return size > _MAX_BYTES_PER_GRAPH * count * stores


def _collate(stored: Any, selection: Selection, followed: set[str],
             excluded: set[str]) -> Batch | None:
    layout, size = selection.layout, len(selection.graphs)
    if (joined := _join(selection, followed, excluded)) is None:
        return None
    columns, groupings = map(iter, joined)

    # Calling the class would inspect a signature and make a metaclass.
    batch = type.__call__(_batch_class(layout.cls)).stores_as(stored)
    stores = stores_of(batch)
    slices: dict[Any, Any] = {}
    increments: dict[Any, Any] = {}
    for kind, keys in layout.keys.items():
        store = vars(stores[kind])
        mapping = store['_mapping']
        for key in keys:
            if key in excluded:
                continue
            if (kind, key) in layout.tensors:
                mapping[key], bounds, increment = next(columns)
            elif key == 'num_nodes':
                store['_num_nodes'] = list(selection.items[kind, key])
                mapping[key] = sum(store['_num_nodes'])
                continue
            else:
                mapping[key] = list(selection.items[kind, key])
                bounds, increment = torch.arange(size + 1), None
            _of_type(slices, kind)[key] = bounds
            _of_type(increments, kind)[key] = increment
            if key in followed:
                mapping[f'{key}_batch'], mapping[f'{key}_ptr'] = next(
                    groupings)
        if kind in layout.counted:
            mapping['batch'], mapping['ptr'] = next(groupings)

    vars(stores[None]).update(_num_graphs=size, _slice_dict=slices,
                              _inc_dict=increments)
    return batch


def _of_type(values: dict[Any, Any], kind: Any) -> dict[str, Any]:
    return values if kind is None else values.setdefault(kind, {})


def _join(selection: Selection, followed: set[str], excluded: set[str]) -> Any:
    r"""Makes the tensors, in the order in which the batch takes them."""
    layout, nodes = selection.layout, {}
    for kind, key in layout.counted.items():
        if tensor := layout.tensors.get((kind, key)):
            nodes[kind] = selection.ptr_of(tensor.number)
        elif min(counts := selection.items[kind, key]) < 0:
            return None
        else:
            nodes[kind] = array('q', itertools.accumulate(counts, initial=0))

    joins, groupings = [], []
    for kind, keys in layout.keys.items():
        for key in keys:
            if key in excluded or key == 'num_nodes':
                continue
            tensor = layout.tensors.get((kind, key))
            if tensor and tensor.is_index:
                ends = ((nodes[None], ) if kind is None else
                        (nodes[kind[0]], nodes[kind[-1]]))
                joins.append(Join(tensor.number, ends, key == 'edge_index'))
            elif tensor:
                joins.append(Join(tensor.number))
            if key in followed:
                groupings.append(
                    selection.ptr_of(tensor.number) if tensor else array(
                        'q', range(len(selection.graphs) + 1)))
        if kind in nodes:
            groupings.append(nodes[kind])
    return layout.stored.join(selection.ends, selection.ptr, joins, groupings)


@functools.lru_cache(maxsize=64)
def _batch_class(cls: type) -> type:
    return type(Batch(_base_cls=cls))
