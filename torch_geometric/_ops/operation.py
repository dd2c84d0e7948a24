r"""Declares an operation once, for eager calls, the compiler and export."""
import re
from collections.abc import Set
from typing import Any

import torch
from torch import Tensor

from torch_geometric._ops.dispatch import trace
from torch_geometric._ops.dispatch.backends import (
    REFERENCE,
    SUBJECTS,
    select_kernel,
)
from torch_geometric._ops.sparse.index import ScatterIndex
from torch_geometric._torch import (
    NAMESPACE,
    apply_eagerly,
    call_uncompiled,
    is_eager,
    is_watched,
)

Arguments = dict[str, Any]
Tensors = dict[str, Tensor | None]
Needs = Set[str]  # The arguments that get a gradient.

OPERATIONS: dict[str, Any] = {}


class Operation:
    r"""Each method takes the arguments of the :attr:`schema` by name. Stored
    graphs hold the schema, so it may never change.

    A backend's kernel stands in its module that is named as the operation's.
    """
    schema: str
    shape: Any  # Returns an empty result.
    run: Any  # Checks the input, and calls a backend.
    # Takes `grad`, `needs` and the arguments, of which a tensor is `None`
    # unless it was saved. Returns the gradients by name.
    backward: Any = None

    def __init__(self) -> None:
        self.name, _, signature = self.schema.partition('(')
        self._flat_names = re.findall(r'(\w+)[,)]', signature.split('->')[0])
        OPERATIONS[self.name] = self
        SUBJECTS[self.name] = type(self).__module__.rpartition('.')[2]

        qualified = f'{NAMESPACE}::{self.name}'
        # Each reads its input on the host, which a CUDA graph cannot replay.
        unsafe = getattr(torch.Tag, 'cudagraph_unsafe', None)  # From 2.8.
        tags = [torch.Tag.pt2_compliant_tag, *([unsafe] if unsafe else [])]
        torch.library.define(qualified, f'({signature}', tags=tags)
        torch.library.impl(qualified, 'default',
                           lambda *flat: call_uncompiled(self._kernel, flat))
        torch.library.register_fake(
            qualified, lambda *flat: self.shape(**self._named(flat, True)))
        if self.backward is not None:
            torch.library.register_autograd(qualified, self._flat_backward,
                                            setup_context=self._flat_save)
        self.registered = getattr(getattr(torch.ops, NAMESPACE), self.name)

    def save(self, out: Any, needs: Needs, args: Arguments) -> Tensors:
        r"""Returns the tensors that :attr:`backward` reads."""
        return {}

    def _named(self, flat: tuple, is_compiled: bool) -> Arguments:
        return dict(zip(self._flat_names, flat, strict=True))

    def _kernel(self, flat: tuple) -> Any:
        with torch.no_grad():
            return self.run(**self._named(flat, False))

    def _save(self, ctx: Any, args: Arguments, out: Any) -> None:
        ctx.needs = {
            name
            for name, x in args.items()
            if isinstance(x, Tensor) and x.requires_grad
        }
        tensors = self.save(out, ctx.needs, args)
        ctx.options, ctx.unsorted = {}, {}
        for name, x in args.items():
            # Autograd watches the caller's own index for edits, as on stock.
            if isinstance(x, ScatterIndex) and not x.owns_index:
                tensors[name] = x.index
                ctx.unsorted[name] = (x.size, x.sort_from, x.is_compiled,
                                      x.csr_for_backward)
            else:
                ctx.options[name] = None if isinstance(x, Tensor) else x
        if isinstance(out, tuple):  # One that is not used costs nothing.
            ctx.set_materialize_grads(False)
        ctx.names = tuple(tensors)
        ctx.save_for_backward(*tensors.values())

    def _backward(self, ctx: Any, grads: tuple, names: Any) -> tuple:
        args = ctx.options.copy()
        args.update(zip(ctx.names, ctx.saved_tensors, strict=True))
        for name, rest in ctx.unsorted.items():
            args[name] = ScatterIndex(args[name], *rest)
        found = self.backward(grads[0] if len(grads) == 1 else grads,
                              ctx.needs, **args)
        return tuple([found[n] if n in ctx.needs else None for n in names])

    def _flat_save(self, ctx: Any, inputs: tuple, output: Any) -> None:
        self._save(ctx, self._named(inputs, True), output)

    def _flat_backward(self, ctx: Any, *grads: Any) -> tuple:
        return self._backward(ctx, grads, self._flat_names)


class IndexedOperation(Operation):
    r"""Takes one to three :class:`ScatterIndex` first. In the schema, an index
    and a size stand for each, and :obj:`sort_from` comes last. A kernel
    returns a new, contiguous tensor.

    An eager call goes straight to a backend, with the CSRs that it holds: the
    registry would double the cost on a small graph. Compiled code calls the
    registered operation, whose kernel finds its CSRs by content.
    """
    indices: tuple[str, ...] = ('source', 'target')
    plain: Any  # Returns the result by PyTorch's own operations, with no CSR.

    def __init__(self) -> None:
        super().__init__()
        self.names = (*self.indices,
                      *self._flat_names[2 * len(self.indices):-1])
        self._overload = self.registered.default
        self._function = self._autograd_function()

    def __call__(self, *args: Any) -> Any:
        if args[0].is_compiled:
            return self._overload(*self._flat(args))
        tensors = [x for x in args if isinstance(x, Tensor)]
        named = dict(zip(self.names, args, strict=True))
        # Backward may be batched or compiled even where forward was not.
        if not is_eager(*tensors):
            return self.plain(**named)
        if torch.is_grad_enabled() and any(x.requires_grad for x in tensors):
            return apply_eagerly(self._function, *args)
        return self._dispatch(named, False)

    def in_backward(self, **args: Any) -> Any:
        r"""Calls an operation that computes gradients, and has none itself."""
        if torch.is_grad_enabled():  # Double backward has to follow it.
            return self.plain(**args)
        return self(*[_detached(args[name]) for name in self.names])

    def run(self, **args: Any) -> Any:
        return self._dispatch(args, True)

    def _dispatch(self, args: Arguments, is_in_registry: bool) -> Any:
        first = args[self.names[0]]
        if first.index.numel() < first.sort_from:
            trace.note(trace.BACKEND, 'none', {'all': 'too few edges'}, None,
                       True)
            return self.plain(**args)
        backend, kernel = select_kernel(self.name, first.index, args,
                                        is_in_registry and not is_watched())
        # A dispatch mode sees what the reference calls, but no write through
        # a pointer. So it gets to see those kernels as whole operations.
        if not is_in_registry and backend != REFERENCE and is_watched():
            return self._overload(*self._flat(tuple(args.values())))
        return (kernel or self.plain)(**args)

    def _flat(self, args: tuple) -> list[Any]:
        flat: list[Any] = []
        for index in args[:len(self.indices)]:
            flat += [index.index, index.size]
        return [*flat, *args[len(self.indices):], args[0].sort_from]

    def _named(self, flat: tuple, is_compiled: bool) -> Arguments:
        end = 2 * len(self.indices)
        indices = [
            ScatterIndex(flat[i], flat[i + 1], flat[-1], is_compiled)
            for i in range(0, end, 2)
        ]
        return dict(zip(self.names, [*indices, *flat[end:-1]], strict=True))

    def _autograd_function(self) -> type[torch.autograd.Function]:
        def forward(ctx: Any, *args: Any) -> Any:
            named = dict(zip(self.names, args, strict=True))
            out = self._dispatch(named, False)
            # Autograd forbids in-place edits of a view that this returns.
            out = out.detach() if isinstance(out, Tensor) else out
            self._save(ctx, named, out)
            return out

        def backward(ctx: Any, *grads: Any) -> tuple:
            return self._backward(ctx, grads, self.names)

        return type(
            type(self).__name__, (torch.autograd.Function, ), {
                'forward': staticmethod(forward),
                'backward': staticmethod(backward),
            })


def tensors_in(args: Arguments) -> Tensors:
    return {name: x for name, x in args.items() if isinstance(x, Tensor)}


def _detached(value: Any) -> Any:
    is_followed = isinstance(value, Tensor) and value.requires_grad
    return value.detach() if is_followed else value
