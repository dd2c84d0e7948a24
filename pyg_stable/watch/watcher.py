"""The dispatch mode that all watchers share."""
import os
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor
from torch.optim.optimizer import register_optimizer_step_post_hook
from torch.utils._python_dispatch import TorchDispatchMode

from pyg_stable.watch.place import Place, current_place

_REMEMBERED_NODES = 100_000


class Watcher(TorchDispatchMode):
    """Sees each operation, knows its place, and changes no result."""
    def __init__(self) -> None:
        super().__init__()
        self.step = 1
        self._process = os.getpid()
        self._places: dict[int, Place] = {}  # By autograd node.

    @property
    def stopped_the_run(self) -> bool:
        return False

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # That wrapper would double the cost of an operation.

    def __enter__(self) -> Any:
        self._hook = register_optimizer_step_post_hook(self._count_step)
        return super().__enter__()

    def __exit__(self, *error: Any) -> None:
        self._hook.remove()
        super().__exit__(*error)

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (),
                           kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if os.getpid() != self._process:  # A loader's worker.
            return func(*args, **kwargs)

        # An operation's node is made just before it runs.
        node = torch.autograd._get_sequence_nr() - 1
        if node not in self._places and not in_backward():
            self._places[node] = place = current_place()
            self.on_node(place)
            if len(self._places) > 2 * _REMEMBERED_NODES:
                recent = list(self._places.items())[-_REMEMBERED_NODES:]
                self._places = dict(recent)
        return self.run(func, args, kwargs)

    def run(self, func: Any, args: tuple, kwargs: dict[str, Any]) -> Any:
        raise NotImplementedError

    def on_node(self, place: Place) -> None:
        """Called where the forward pass has added to the autograd graph."""

    def place(self) -> Place:
        """Where the operation is; in backward, where its forward was."""
        if (node := torch._C._current_autograd_node()) is None:
            return current_place()
        place = self._places.get(node._sequence_nr()) or current_place()
        return place._replace(backward=True)

    def _count_step(self, *args: Any) -> None:
        self.step += 1


def in_backward() -> bool:
    return torch._C._current_graph_task_id() != -1


def name_of(func: Any) -> str:
    return func.overloadpacket.__name__.removesuffix('_')


def leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, tuple | list):
        for item in value:
            yield from leaves(item)
    else:
        yield value


def written(func: Any, args: tuple, kwargs: dict[str, Any]) -> list[Tensor]:
    """The arguments that the operation changes in place."""
    if not func._schema.is_mutable:
        return []
    values = [
        args[i] if i < len(args) else kwargs.get(argument.name)
        for i, argument in enumerate(func._schema.arguments)
        if argument.alias_info is not None and argument.alias_info.is_write
    ]
    return [value for value in leaves(values) if isinstance(value, Tensor)]


def values_of(value: Any) -> Tensor | None:
    """The plain tensor of the numbers in `value`, if it has any."""
    if not isinstance(value, Tensor) or value.is_meta or value.is_nested:
        return None
    if type(value) not in (Tensor, torch.nn.Parameter):
        value = getattr(value, '_data', None)  # `Index` and `EdgeIndex`.
        return values_of(value)
    if value.layout == torch.sparse_coo:
        return value._values()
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
