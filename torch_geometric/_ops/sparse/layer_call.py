r"""What the cache of CSRs knows of the layer that is asking."""
import collections
import functools
import weakref
from collections.abc import Iterable, Iterator
from types import FrameType
from typing import Any

import torch
from torch import Tensor

from torch_geometric._torch import is_eager, running_modules

_NAME = '<layer call>'
_MAX_LAYERS = 256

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
        if _is_layer(names['self'].__class__):
            if _NAME not in names:
                names[_NAME] = call = LayerCall()
                _keep(call, names['self'], frames)
            if is_compiled:  # It fills its buffers anew, and counts no edit.
                names[_NAME].counts_edits = False
            return names[_NAME]
    return None


@functools.lru_cache(maxsize=256)
def _is_layer(kind: type) -> bool:
    return any(
        base.__module__.startswith('torch_geometric.nn.')
        for base in kind.__mro__)


def _keep(call: LayerCall, layer: torch.nn.Module,
          frames: list[FrameType]) -> None:
    graphs = {
        index.untyped_storage()
        for names in (frame.f_locals for frame in frames)
        for index in _edges_in([*names['args'], *names['kwargs'].values()])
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
