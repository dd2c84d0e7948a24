r"""Leaves a model as it was found, also after an error."""
import contextlib
import functools
import inspect
from collections.abc import Callable, Iterator
from typing import Any, TypeVar, cast

import torch
from torch.nn import Module

Function = TypeVar('Function', bound=Callable)

# What explainers set on a `MessagePassing` layer.
_EXPLAINING = ('_explain', '_edge_mask', '_loop_mask', '_masked_edges',
               '_apply_sigmoid', '_user_args', 'propagate', 'explain_message',
               'message_scale', 'message_replacement', 'latest_messages',
               'latest_source_embeddings', 'latest_target_embeddings')


def keeps_model(function: Function) -> Function:
    r"""Restores the argument :obj:`model`, or else :obj:`self.model`: its
    modes, gradients, hooks and edge masks.
    """
    names = list(inspect.signature(function).parameters)

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        given = {**dict(zip(names, args, strict=False)), **kwargs}
        model = given['model'] if 'model' in given else args[0].model
        with contextlib.ExitStack() as stack:
            if isinstance(model, Module):
                for module in model.modules():
                    stack.callback(_restorer(module))
                stack.enter_context(_own_gradients(model))
            return function(*args, **kwargs)

    return cast(Function, call)


def _restorer(module: Module) -> Callable[[], None]:
    state, training = vars(module), module.training
    names = _EXPLAINING if '_explain' in state else ()
    values = {name: state[name] for name in names if name in state}
    weights = {
        name: value
        for name, value in module.named_parameters(recurse=False)
        if name in names
    }
    hooks = [(value, set(value)) for name, value in state.items()
             if name.endswith('_hooks') and isinstance(value, dict)]

    def restore() -> None:
        module.training = training
        for name in names:
            with contextlib.suppress(AttributeError):
                delattr(module, name)
        state.update(values)
        for name, weight in weights.items():
            module.register_parameter(name, weight)
        for registered, known in hooks:
            for key in set(registered) - known:
                del registered[key]

    return restore


@contextlib.contextmanager
def _own_gradients(model: Module) -> Iterator[None]:
    before = [(weight, weight.requires_grad, weight.grad)
              for name, weight in model.named_parameters()
              if not name.endswith('_edge_mask')]
    for weight, _, grad in before:
        if grad is not None:  # Backward would add to it in place.
            weight.grad = None
    try:
        yield
    finally:
        for weight, requires_grad, grad in before:
            if not torch.nn.parameter.is_lazy(weight):
                weight.requires_grad, weight.grad = requires_grad, grad
