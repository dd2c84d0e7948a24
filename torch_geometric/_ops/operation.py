r"""Declares an operation once, for eager calls and for the compiler.

An eager call goes straight to a back end, and hands it the plans that it
holds: the registry would double the cost on a small graph. Compiled code calls
the registered operation, whose kernel finds its plans by content.
"""
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from torch_geometric._ops import notes
from torch_geometric._ops.cache import PLANS
from torch_geometric._ops.plan import Plan
from torch_geometric._ops.select import BACKENDS, REFERENCE, select_backend
from torch_geometric._runtime import NAMESPACE, is_eager, is_watched

Saved = Sequence[Any]  # Tensors, and `None` where one is not needed.
Grads = Sequence[Tensor | None]


class Groups:
    r"""Assigns each element to one of :obj:`size` groups, as one end of the
    edges assigns them to nodes.

    Args:
        index: The group of each element.
        size: The number of groups.
        sort_from: With fewer elements, operations build no plan. A compiled
            graph serves many sizes, so it leaves that choice to each call.
        is_compiled: Whether operations go through the registry.
    """
    def __init__(self, index: Tensor, size: int, sort_from: int = 0,
                 is_compiled: bool = False) -> None:
        self.index, self.size = index, size
        self.sort_from, self.is_compiled = sort_from, is_compiled
        self._plan: Plan | None = None

    @property
    def plan(self) -> Plan:
        r"""The sorted groups. Its index is checked to be in range."""
        if self._plan is None:
            self._plan = PLANS.get(self.index, self.size)
        return self._plan

    @property
    def has_plan(self) -> bool:
        return self._plan is not None

    @property
    def owns_index(self) -> bool:
        return self._plan is not None and self._plan.index is self.index


def groups_of(index: Tensor, size: int) -> Groups:
    return Groups(index, size, 0, torch.compiler.is_compiling())


def planned_groups(index: Tensor, size: int, sort_from: int = 0) -> Groups:
    r"""In an eager call, checks the index at once and keeps a copy of it."""
    if torch.compiler.is_compiling():
        return Groups(index, size, sort_from, True)
    groups = Groups(index, size)
    groups.index = groups.plan.index
    return groups


class Operation:
    r"""An operation takes one to three :class:`Groups`, and then tensors and
    options. Each back end's kernel of its :attr:`name` takes the same, and
    returns a new, contiguous tensor.

    In the :attr:`schema`, an index and a size stand for each of the groups,
    and :obj:`sort_from` comes last. Stored graphs hold name and schema, so
    neither may ever change.
    """
    name: str
    schema: str
    num_groups = 1
    is_differentiable = True

    def __init__(self) -> None:
        self._function = self._autograd_function()
        # A plan reads its index on the host, which a CUDA graph cannot replay.
        unsafe = getattr(torch.Tag, 'cudagraph_unsafe', None)  # From 2.8.
        tags: dict[str, Any] = {} if unsafe is None else {'tags': [unsafe]}
        definition = torch.library.custom_op(f'{NAMESPACE}::{self.name}',
                                             self._kernel, mutates_args=(),
                                             schema=self.schema, **tags)
        definition.register_fake(lambda *flat: self.shape(*self._args(flat)))
        if self.is_differentiable:
            definition.register_autograd(self._backward_of_registered,
                                         setup_context=self._save_registered)
        self.registered = getattr(getattr(torch.ops, NAMESPACE),
                                  self.name).default

    def shape(self, *args: Any) -> Any:
        r"""Returns an empty result."""
        raise NotImplementedError

    def plain(self, *args: Any) -> Any:
        r"""Returns the result by PyTorch's own operations, with no plan."""
        raise NotImplementedError

    def save(self, out: Tensor, needs: Sequence[bool], *args: Any) -> Saved:
        r"""Returns the tensors that :meth:`backward` reads. :obj:`needs` says
        which arguments after the groups get a gradient.
        """
        return ()

    def backward(self, grad: Tensor, saved: Saved, needs: Sequence[bool],
                 *args: Any) -> Grads:
        r"""Returns a gradient for each argument after the groups. The tensors
        among :obj:`args` are :obj:`None` by now. For several results,
        :obj:`grad` is a tuple.
        """
        raise NotImplementedError

    def __call__(self, *args: Any) -> Any:
        if args[0].is_compiled:
            return self.registered(*self._flat(args))
        tensors = [x for x in args if isinstance(x, Tensor)]
        # Backward may be batched or compiled even where forward was not.
        if not is_eager(*tensors):
            return self.plain(*args)
        if torch.is_grad_enabled() and any(x.requires_grad for x in tensors):
            return self._function.apply(*args)
        return self._run(args, tensors)

    def in_backward(self, *args: Any) -> Any:
        r"""Calls an operation that computes gradients, and has none itself."""
        if torch.is_grad_enabled():  # Double backward has to follow it.
            return self.plain(*args)
        return self(*[_detached(x) for x in args])

    def _run(self, args: Sequence[Any], tensors: list[Tensor],
             is_in_registry: bool = False) -> Any:
        if args[0].index.numel() < args[0].sort_from:
            notes.note(notes.BACKEND, 'none', {'all': 'too few edges'}, None,
                       True)
            return self.plain(*args)
        backend = select_backend(self.name, [*tensors, args[0].index],
                                 is_in_registry and not is_watched())
        # A dispatch mode sees what the reference calls, but no write through
        # a pointer. So it gets to see those kernels as whole operations.
        if (not is_in_registry and backend.__name__ != BACKENDS[REFERENCE]
                and is_watched()):
            return self.registered(*self._flat(args))
        return getattr(backend, self.name)(*args)

    def _kernel(self, *flat: Any) -> Any:
        args = self._args(flat, is_compiled=False)
        tensors = [x for x in args if isinstance(x, Tensor)]
        with torch.no_grad():
            return self._run(args, tensors, is_in_registry=True)

    def _flat(self, args: Sequence[Any]) -> list[Any]:
        flat: list[Any] = []
        for groups in args[:self.num_groups]:
            flat += [groups.index, groups.size]
        return [*flat, *args[self.num_groups:], args[0].sort_from]

    def _args(self, flat: Sequence[Any], is_compiled: bool = True) -> list:
        end = 2 * self.num_groups
        groups = [
            Groups(flat[i], flat[i + 1], flat[-1], is_compiled)
            for i in range(0, end, 2)
        ]
        return [*groups, *flat[end:-1]]

    def _save(self, ctx: Any, args: Sequence[Any], out: Any,
              needs: Sequence[bool]) -> None:
        groups, rest = args[:self.num_groups], args[self.num_groups:]
        # Autograd watches the caller's own index for edits, as on stock.
        indices = [None if g.owns_index else g.index for g in groups]
        ctx.groups = [
            g if g.owns_index else (g.size, g.sort_from, g.is_compiled)
            for g in groups
        ]
        ctx.options = [None if isinstance(x, Tensor) else x for x in rest]
        ctx.needs = needs
        if isinstance(out, tuple):  # One that is not used costs nothing.
            ctx.set_materialize_grads(False)
        ctx.save_for_backward(*indices, *self.save(out, needs, *args))

    def _backward(self, ctx: Any, *grads: Any) -> Grads:
        grad: Any = grads[0] if len(grads) == 1 else grads
        saved = ctx.saved_tensors
        groups = [
            kept if index is None else Groups(index, *kept)
            for index, kept in zip(saved, ctx.groups, strict=False)
        ]
        return self.backward(grad, saved[self.num_groups:], ctx.needs, *groups,
                             *ctx.options)

    def _save_registered(self, ctx: Any, inputs: Sequence[Any],
                         output: Tensor) -> None:
        args = self._args(inputs)
        needs = [
            isinstance(x, Tensor) and x.requires_grad
            for x in args[self.num_groups:]
        ]
        self._save(ctx, args, output, needs)

    def _backward_of_registered(self, ctx: Any, *grads: Any) -> Grads:
        return (*[None] * 2 * self.num_groups, *self._backward(ctx, *grads),
                None)

    def _autograd_function(self) -> type[torch.autograd.Function]:
        def forward(ctx: Any, *args: Any) -> Any:
            out = self._run(args, [x for x in args if isinstance(x, Tensor)])
            # Autograd forbids in-place edits of a view that this returns.
            out = out.detach() if isinstance(out, Tensor) else out
            self._save(ctx, args, out, ctx.needs_input_grad[self.num_groups:])
            return out

        def backward(ctx: Any, *grads: Any) -> Grads:
            return (*[None] * self.num_groups, *self._backward(ctx, *grads))

        return type(
            type(self).__name__, (torch.autograd.Function, ), {
                'forward': staticmethod(forward),
                'backward': staticmethod(backward),
            })


def _detached(value: Any) -> Any:
    is_followed = isinstance(value, Tensor) and value.requires_grad
    return value.detach() if is_followed else value
