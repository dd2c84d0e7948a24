r"""What the cache of CSRs knows of the layer that is asking."""
import collections
import functools
import inspect
import weakref
from collections.abc import Iterable, Iterator
from types import FrameType
from typing import Any

import torch
from torch import Tensor

from torch_geometric._torch import is_eager, running_modules

_NAME = '<layer call>'
_BUDGET = '<budget of synchronisations>'
_MAX_LAYERS = 256
_MAX_ENTRIES_TO_SORT_AGAIN = 2**20
_NN = 'torch_geometric.nn.'
_LAYERS = tuple(f'{_NN}{package}.'
                for package in ('aggr', 'conv', 'norm', 'pool'))

# For the memory of each graph, the last calls of each layer that was given it.
_CALLS: weakref.WeakKeyDictionary = weakref.WeakKeyDictionary()


class LayerCall:
    r"""One call of a layer. It lives as long as the graphs that it was given,
    until later calls take its place. The CSRs of the edges that it derived
    from them, such as by adding self-loops, count as in use for that long.
    """
    def __init__(self) -> None:
        self.counts_edits = True
        self.fingerprints: weakref.WeakKeyDictionary = (
            weakref.WeakKeyDictionary())


def current_call() -> LayerCall | None:
    r"""Returns that of the outermost layer that is running. It is found on
    the stack and kept in its frame, so that no layer pays for a hook.
    """
    frames, is_compiled = running_modules()
    for frame in frames:
        names = frame.f_locals
        if _derives_from(names['self'].__class__, _NN):
            if _NAME not in names:
                names[_NAME] = call = LayerCall()
                _keep(call, names['self'], frames)
            if is_compiled:  # It fills its buffers anew, and counts no edit.
                names[_NAME].counts_edits = False
            return names[_NAME]
    return None


class Budget:
    r"""Says which indices one call of a layer, with its inner layers, may
    look up at the cost of a synchronisation. It ends with the call.
    """
    def __init__(self, graphs: list[Tensor]) -> None:
        self.graphs = graphs  # The edges that it was given.
        self.lengths: set[int] = set()  # Of those that were looked up.
        self.call = current_call() or LayerCall()
        self.csrs: weakref.WeakKeyDictionary = weakref.WeakKeyDictionary()

    def allows(self, length: int, size: int, is_of_edges: bool) -> bool:
        r"""It goes to the first list of edges, and to a whole graph of another
        length, as with self-loops. A part of a graph, its reverse and a batch
        vector are sorted again, unless that costs more than the wait.
        """
        if length > _MAX_ENTRIES_TO_SORT_AGAIN:
            return True
        if not self.lengths:
            return is_of_edges or not self.graphs
        has_loops = length - size in self.lengths  # One at each node.
        is_whole = has_loops or any(length >= x.size(1) for x in self.graphs)
        return is_of_edges and is_whole and length not in self.lengths


def current_budget() -> Budget | None:
    r"""Returns that of the outermost layer or pooling function within the
    innermost model, since each layer of a model has its own.
    """
    modules, is_compiled = running_modules()
    owner, frame = None, inspect.currentframe()
    while frame is not None:
        if frame in modules:
            kind = frame.f_locals['self'].__class__
            if _derives_from(kind, _LAYERS):
                owner = frame
            elif _derives_from(kind, f'{_NN}models.'):
                break
        elif frame.f_globals.get('__name__', '').startswith(f'{_NN}pool.'):
            owner = frame
        frame = frame.f_back
    if owner is None or is_compiled:
        return None
    names = owner.f_locals
    if _BUDGET not in names:
        given = _arguments(names) if owner in modules else []
        names[_BUDGET] = Budget(list(_edges_in(given)))
    return names[_BUDGET]


@functools.lru_cache(maxsize=256)
def _derives_from(kind: type, packages: str | tuple[str, ...]) -> bool:
    return any(base.__module__.startswith(packages) for base in kind.__mro__)


def _arguments(names: dict[str, Any]) -> list[Any]:
    return [*names['args'], *names['kwargs'].values()]


def _keep(call: LayerCall, layer: torch.nn.Module,
          frames: list[FrameType]) -> None:
    graphs = {
        index.untyped_storage()
        for frame in frames
        for index in _edges_in(_arguments(frame.f_locals))
    }
    for graph in graphs:
        by_layer = _CALLS.setdefault(graph, {})
        if id(layer) not in by_layer and len(by_layer) >= _MAX_LAYERS:
            by_layer.pop(next(iter(by_layer)), None)
        # The call before stays, since this one has yet to find its CSRs.
        calls = by_layer.setdefault(id(layer), collections.deque(maxlen=2))
        calls.append(call)


def _edges_in(values: Iterable[Any]) -> Iterator[Tensor]:
    for value in values:
        if isinstance(value, dict):
            yield from _edges_in(value.values())
        elif not isinstance(value, Tensor):
            is_data = hasattr(type(value), 'edge_stores')
            for store in value.edge_stores if is_data else ():
                yield from _edges_in([store.get('edge_index')])
        elif hasattr(value, 'as_tensor'):
            yield from _edges_in([value.as_tensor()])
        elif (is_eager(value) and value.dim() == 2
              and value.dtype in (torch.int32, torch.int64)
              and value.size(0) == 2):
            yield value
