"""The dispatch mode that all watchers share."""
import os
from typing import Any

import torch
from torch import Tensor
from torch.optim.optimizer import register_optimizer_step_post_hook

from pyg_stable.watch.place import Place, current_place
from pyg_stable.watch.runtime import runtime

Overload = runtime.Overload
leaves, written = runtime.leaves, runtime.written

_REMEMBERED_NODES = 100_000


class Watcher(runtime.LightDispatchMode):
    """Sees each operation, knows its place, and changes no result."""
    def __init__(self) -> None:
        super().__init__()
        self.step = 1
        self._process = os.getpid()
        self._places: dict[int, Place] = {}  # By autograd node.

    @property
    def stopped_the_run(self) -> bool:
        return False

    def __enter__(self) -> Any:
        self._hook = register_optimizer_step_post_hook(self._count_step)
        return super().__enter__()

    def __exit__(self, *error: Any) -> None:
        self._hook.remove()
        super().__exit__(*error)

    def __torch_dispatch__(self, func: Overload, types: Any, args: Any = (),
                           kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if os.getpid() != self._process:  # A loader's worker.
            return func(*args, **kwargs)

        # An operation's node is made just before it runs.
        node = runtime.newest_node()
        if node not in self._places and not in_backward():
            self._places[node] = place = current_place()
            self.on_node(place)
            if len(self._places) > 2 * _REMEMBERED_NODES:
                recent = list(self._places.items())[-_REMEMBERED_NODES:]
                self._places = dict(recent)
        return self.run(func, args, kwargs)

    def run(self, func: Overload, args: tuple, kwargs: dict[str, Any]) -> Any:
        raise NotImplementedError

    def call(self, func: Overload, args: tuple, kwargs: dict[str, Any]) -> Any:
        """Runs it. For one of PyG's, `run` also sees what its kernel calls."""
        return runtime.run_inside(self, func, args, kwargs)

    def on_node(self, place: Place) -> None:
        """Called where the forward pass has added to the autograd graph."""

    def place(self) -> Place:
        """Where the operation is; in backward, where its forward was."""
        if (node := runtime.running_node()) is None:
            return current_place()
        place = self._places.get(node) or current_place()
        return place._replace(backward=True)

    def _count_step(self, *args: Any) -> None:
        self.step += 1


def in_backward() -> bool:
    return runtime.backward_pass() is not None


def name_of(func: Overload) -> str:
    return func.overloadpacket.__name__.removesuffix('_')


def values_of(value: Any) -> Tensor | None:
    """The plain tensor of the numbers in `value`, if it has any."""
    if not isinstance(value, Tensor) or value.is_meta or value.is_nested:
        return None
    if type(value) not in (Tensor, torch.nn.Parameter):
        value = getattr(value, '_data', None)  # `Index` and `EdgeIndex`.
        return values_of(value)
    if value.layout == torch.sparse_coo:
        return runtime.stored_values(value)
    if value.layout in (torch.sparse_csr, torch.sparse_csc):
        return value.values()
    return value if value.layout == torch.strided else None


# These leave their result unwritten.
UNINITIALISED = frozenset({
    'empty', 'empty_like', 'empty_strided', 'new_empty', 'new_empty_strided',
    'empty_permuted'
})
# These do not read what they write to.
OVERWRITING = frozenset({
    'copy', 'fill', 'zero', 'uniform', 'normal', 'bernoulli', 'random', 'set',
    'resize', 'resize_as', 'exponential'
})
