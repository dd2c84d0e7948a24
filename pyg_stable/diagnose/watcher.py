"""The dispatch mode that all watchers share."""
import contextlib
import functools
import os
import threading
from typing import Any

import torch
from torch.nn import Module
from torch.nn.modules.module import register_module_forward_hook
from torch.optim.optimizer import register_optimizer_step_post_hook

from pyg_stable.diagnose.place import Place, current_place
from pyg_stable.diagnose.runtime import runtime
from pyg_stable.diagnose.values import values_of as values_of  # As in 0.1.0.

Overload = runtime.Overload
leaves, written = runtime.leaves, runtime.written

_REMEMBERED_NODES = 100_000
_ELSEWHERE = 'Other threads and processes are not watched.'


class Watcher(runtime.LightDispatchMode):
    """Sees each operation, knows its place, and changes no result."""
    def __init__(self) -> None:
        super().__init__()
        self.step = 1
        self.count = 0  # Of operations.
        self.saw_model = False  # Whether a module or a backward pass ran.
        self._process = os.getpid()
        self._places: dict[int, Place] = {}  # By autograd node.

    @property
    def stopped_the_run(self) -> bool:
        return False

    def summary(self, verdict: str) -> str:
        """Says how far a verdict of "nothing found" goes."""
        if self.count == 0:
            return f'Nothing was watched, since no operation ran. {_ELSEWHERE}'
        if not self.saw_model:
            return (f'No model was watched, only {self.count:,} other '
                    f'operations. {_ELSEWHERE} Of those that were: {verdict}')
        return f'{verdict} {self.count:,} operations were watched.'

    def __enter__(self) -> Any:
        self._thread = threading.get_ident()
        self.hooks = contextlib.ExitStack()
        self.hooks.enter_context(_without_compiler())
        self.hooks.enter_context(
            register_optimizer_step_post_hook(self._count_step))
        hook = functools.partial(self._note_call)
        vars(hook)['is_observer'] = True  # Any other turns fusion off.
        self.hooks.enter_context(register_module_forward_hook(hook))
        return super().__enter__()

    def __exit__(self, *error: Any) -> None:
        self.hooks.close()
        if self.is_watching:  # A script may import PyTorch in a thread.
            super().__exit__(*error)

    @property
    def is_watching(self) -> bool:
        """Hooks are called in every thread, and in a loader's workers."""
        return (os.getpid() == self._process
                and threading.get_ident() == self._thread)

    def __torch_dispatch__(self, func: Overload, types: Any, args: Any = (),
                           kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if os.getpid() != self._process:  # A loader's worker.
            return func(*args, **kwargs)

        self.count += 1
        self.saw_model = self.saw_model or in_backward()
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

    def on_output(self, module: Module, out: Any) -> None:
        """Called when any module returns."""

    def on_step(self, optimizer: Any) -> None:
        """Called when an optimiser has changed the weights."""

    def _note_call(self, module: Module, args: Any, out: Any) -> None:
        # What a hook computes would become a part of the graph.
        is_recorded = torch.compiler.is_compiling() or torch.jit.is_tracing()
        if not is_recorded and self.is_watching:
            self.saw_model = True
            self.on_output(module, out)

    def _count_step(self, optimizer: Any, *args: Any) -> None:
        if self.is_watching:
            self.on_step(optimizer)
            self.step += 1


def _without_compiler() -> Any:
    """A watcher cannot see into compiled code, so that runs as written."""
    if hasattr(torch.compiler, 'set_stance'):  # From PyTorch 2.6 on.
        return torch.compiler.set_stance('force_eager')
    return runtime.compiler_disabled()


def in_backward() -> bool:
    return runtime.backward_pass() is not None


def name_of(func: Overload) -> str:
    return func.overloadpacket.__name__.removesuffix('_')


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
