"""The places where a NaN does harm: losses, gradients, state and outputs."""
import contextlib
import functools
import weakref
from collections.abc import Callable, Iterator
from typing import Any
from unittest import mock

import torch
from torch import Tensor
from torch.nn import Module

from pyg_stable.diagnose.findings import Finding, Kind
from pyg_stable.diagnose.place import is_outermost
from pyg_stable.diagnose.values import floats_of, is_finite, tensors_in

# State may hold these for good, and so may an output, unless they are NaN.
_PLACEHOLDERS = (Kind.DELIBERATE, Kind.UNINITIALISED)
_MASKS = (Kind.DELIBERATE, Kind.POLE, Kind.DATA)


class Harm:
    def __init__(self, origins: Any, stop: Callable[[Finding], None]) -> None:
        self._origins, self._stop = origins, stop
        self._seen: Any = weakref.WeakValueDictionary()  # By `id`.

    @contextlib.contextmanager
    def around_backward(self) -> Iterator[None]:
        """A loss is a number that is differentiated."""
        def watched(function: Callable, argument: str) -> Callable:
            @functools.wraps(function)
            def run(*args: Any, **kwargs: Any) -> Any:
                roots = [
                    *tensors_in(args[0] if args else kwargs.get(argument))
                ]
                for root in roots:
                    if root.numel() == 1:
                        self._check(root, 'the loss')
                out = function(*args, **kwargs)
                if self._origins:
                    for grad in tensors_in(out) if out else _gradients(roots):
                        self._check(grad, 'a gradient')
                return out

            return run

        with mock.patch.multiple(
                torch.autograd, grad=watched(torch.autograd.grad, 'outputs'),
                backward=watched(torch.autograd.backward, 'tensors')):
            yield

    def check_call(self, module: Module, out: Any) -> None:
        self._seen[id(module)] = module
        if not self._origins:
            return
        # What a loss module returns may still be masked, or only logged.
        if not any(base.__module__ == torch.nn.MSELoss.__module__
                   for base in type(module).__mro__):  # yapf: disable
            for tensor in tensors_in(out):
                origin = self._origin(tensor)
                if (origin and (origin.kind not in _MASKS or _has_nan(tensor))
                        and is_outermost(module)):
                    self._check(tensor,
                                f'the output of {type(module).__name__}')
        self._check_state(module)

    def check_weights(self, optimizer: Any) -> None:
        for group in optimizer.param_groups:
            for parameter in group['params']:
                self._check(parameter, 'a weight', _PLACEHOLDERS)

    def check_modules(self) -> None:
        for module in list(self._seen.values()):
            self._check_state(module)

    def _check_state(self, module: Module) -> None:
        for kind, tensors in [
            ('weight', module.named_parameters(recurse=False)),
            ('buffer', module.named_buffers(recurse=False)),
        ]:
            for name, tensor in tensors:
                origin = self._origin(tensor)
                if origin and (origin.kind not in _MASKS or _has_nan(tensor)):
                    self._check(
                        tensor, f"the {kind} '{name}' of "
                        f"{type(module).__name__}", _PLACEHOLDERS)

    def _check(self, tensor: Tensor, what: str,
               harmless: tuple[Kind, ...] = ()) -> None:
        origin = self._origin(tensor)
        if origin and origin.kind not in (Kind.SCALED, *harmless):
            self._stop(origin._replace(reached=what))

    def _origin(self, tensor: Tensor) -> Finding | None:
        if (values := floats_of(tensor)) is None:
            return None
        origin = self._origins.get(values.untyped_storage())
        return origin if origin and not is_finite(values.detach()) else None


def _has_nan(tensor: Tensor) -> bool:
    values = floats_of(tensor)
    return values is not None and bool(values.isnan().any())


def _gradients(roots: list[Tensor]) -> Iterator[Tensor]:
    nodes = {root.grad_fn for root in roots if root.grad_fn is not None}
    waiting: list[Any] = list(nodes)
    while waiting:
        node = waiting.pop()
        yield from tensors_in(
            getattr(getattr(node, 'variable', None), 'grad', None))
        for other, _ in node.next_functions:
            if other is not None and other not in nodes:
                nodes.add(other)
                waiting.append(other)
