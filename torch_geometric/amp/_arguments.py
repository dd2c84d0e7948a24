r"""Finds and casts the tensors in a call's arguments."""
import copy
from collections.abc import Mapping, MutableMapping
from typing import Any

import torch
from torch import Tensor

import torch_geometric
from torch_geometric._torch import count_edits, is_eager


def find_tensors(value: Any) -> list[Tensor]:
    if isinstance(value, Tensor):
        return [value]
    if _is_data(value):
        value = value.stores
    if isinstance(value, Mapping):
        value = list(value.values())
    if isinstance(value, (list, tuple)):
        return [tensor for item in value for tensor in find_tensors(item)]
    return []


class Casts:
    r"""Casts tensors in a call's arguments, which copies what holds them.
    :meth:`write_back` then gives the caller what the call has written.
    """
    def __init__(self, dtype: torch.dtype, device_types: list[str]) -> None:
        self._dtype, self._device_types = dtype, device_types
        self._tensors: list[tuple[Tensor, Tensor, Any]] = []
        # Each container, its copy, and the items that were cast in that.
        self._containers: list[tuple[Any, Any, dict[Any, Any]]] = []
        self._graphs: list[tuple[Any, Any, list[Any]]] = []
        self._pairs: list[tuple[Any, Any]] = []

    def apply(self, value: Any) -> Any:
        if not self._changes(value):
            return value
        out: Any
        if isinstance(value, Tensor):
            out = value.to(self._dtype)
            if not torch.compiler.is_compiling():
                self._tensors.append((value, out, _stamp(out)))
        elif isinstance(value, tuple):
            items = [self.apply(item) for item in value]
            is_named = hasattr(type(value), '_fields')
            out = type(value)(*items) if is_named else type(value)(items)
        elif _is_data(value):
            out = copy.copy(value)
            self._graphs.append((value, out, [s._key for s in out.stores]))
            for store, copied in zip(value.stores, out.stores, strict=True):
                self._fill(store, copied)
        else:
            out = (value.copy() if isinstance(value,
                                              (list, dict)) else dict(value))
            self._fill(value, out)
        self._pairs.append((value, out))
        return out

    def write_back(self) -> None:
        for tensor, cast, stamp in self._tensors:
            if _is_edited(cast, tensor, stamp):
                with torch.set_grad_enabled(cast.grad_fn is not stamp[1]):
                    tensor.copy_(cast)
        for graph, cast, types in self._graphs:
            for store in cast.stores:
                if store._key not in types:  # The call has added this type.
                    graph[store._key].update(store)
        for container, cast, given in self._containers:
            self._update(container, _items(cast), given)

    def _changes(self, value: Any) -> bool:
        return any(
            x.is_floating_point() and x.device.type in self._device_types
            and x.dtype not in (self._dtype, torch.float64)
            for x in find_tensors(value))

    def _fill(self, container: Any, out: Any) -> None:
        given = {}
        for key, item in _items(container).items():
            if self._changes(item):
                out[key] = given[key] = self.apply(item)
        if isinstance(container, (list, MutableMapping)):
            self._containers.append((container, out, given))

    def _update(self, container: Any, now: dict[Any, Any],
                given: dict[Any, Any]) -> None:
        before = _items(container)
        edits = {
            key: self._original(item)
            for key, item in now.items()
            if key not in before or not _is(item, given.get(key, before[key]))
        }
        if isinstance(container, list):
            if edits or len(now) != len(before):
                container[:] = [edits.get(i, before.get(i)) for i in now]
            return
        for key in before:
            if key not in now:
                del container[key]
        for key, item in edits.items():
            container[key] = item

    def _original(self, item: Any) -> Any:
        if isinstance(item, Tensor) or not torch.compiler.is_compiling():
            for value, cast in self._pairs:
                if _is(item, cast):
                    return value
        return item


def _is(first: Any, second: Any) -> bool:
    if not torch.compiler.is_compiling() or (isinstance(first, Tensor)
                                             and isinstance(second, Tensor)):
        return first is second
    # The compiler can tell only tensors apart.
    return type(first) is type(second) and (len(find_tensors(first)) == len(
        find_tensors(second)) > 0)


def _items(container: Any) -> dict[Any, Any]:
    is_list = isinstance(container, list)
    return dict(enumerate(container) if is_list else container.items())


def _stamp(cast: Tensor) -> tuple[int | None, Any]:
    return None if cast.is_inference() else count_edits(cast), cast.grad_fn


def _is_edited(cast: Tensor, tensor: Tensor, stamp: Any) -> bool:
    if stamp[0] is not None:
        return count_edits(cast) != stamp[0]
    # Inference mode counts no edits.
    return is_eager(cast) and not torch.allclose(cast, tensor.to(cast.dtype),
                                                 0, 0, equal_nan=True)


def _is_data(value: Any) -> bool:
    # Looked up late, so that `utils` can import this before `data` exists.
    return isinstance(value, torch_geometric.data.data.BaseData)
