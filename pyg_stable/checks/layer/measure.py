"""What the checks share: a training step, and ways to compare."""
import contextlib
from collections.abc import Callable, Iterator

import torch
from torch import Tensor
from torch.nn import Module

from pyg_stable.checks.layer.graphs import Graphs
from pyg_stable.checks.layer.subject import Subject
from torch_geometric import backend

# A check yields its cases by name. Each raises if the contract is broken.
Cases = Iterator[tuple[str, Callable[[], object]]]

ROUNDING = 1e-4  # Of float32, after the sums and products of a small model.


class Violation(AssertionError):
    """A layer or a transform breaks its contract."""


def step(subject: Subject, layer: Module, graphs: Graphs,
         autocast: torch.dtype | None = None,
         form: Callable[[Graphs], Graphs] | None = None) -> dict[str, Tensor]:
    """Returns the output and each gradient, by name."""
    graphs = graphs.map_floats(lambda x: x.detach().requires_grad_())
    given = graphs if form is None else form(graphs)
    with torch.autocast(subject.device.type, autocast, enabled=autocast
                        is not None):
        out = subject.output(layer, given)

    results = {'the output': out.detach()}
    named = [*graphs.tensors().items(), *layer.named_parameters()]
    inputs = {name: value for name, value in named if value.requires_grad}
    if out.requires_grad:
        pull = torch.arange(out.numel(), device=out.device).cos()
        pull = (pull / max(out.numel(), 1)**0.5).view(out.shape)
        grads = torch.autograd.grad(out, list(inputs.values()),
                                    pull.to(out.dtype), allow_unused=True)
        for name, grad in zip(inputs, grads, strict=True):
            if grad is not None:
                results[f"the gradient of '{name}'"] = grad
    return results


def require_finite(results: dict[str, Tensor]) -> None:
    for name, value in results.items():
        if not (value.to_dense()
                if value.layout != torch.strided else value).isfinite().all():
            raise Violation(f'{name} is not finite')


def distance(got: Tensor, expected: Tensor) -> float:
    """The error, relative to the expected values' norm."""
    if got.shape != expected.shape:
        raise Violation(f'the shape is {list(got.shape)}, not '
                        f'{list(expected.shape)}')
    got, expected = (x.detach().cpu().double() for x in (got, expected))
    return float((got - expected).norm() / expected.norm().clamp(min=1e-3))


def require_close(got: Tensor, expected: Tensor, tolerance: float = ROUNDING,
                  what: str = 'the output') -> None:
    if not (error := distance(got, expected)) <= tolerance:
        raise Violation(f'{what} is {error:.2%} off')


@contextlib.contextmanager
def deterministic(mode: bool = True) -> Iterator[None]:
    before = torch.are_deterministic_algorithms_enabled()
    warn_only = torch.is_deterministic_algorithms_warn_only_enabled()
    torch.use_deterministic_algorithms(mode)
    try:
        yield
    finally:
        torch.use_deterministic_algorithms(before, warn_only=warn_only)


@contextlib.contextmanager
def without_tf32() -> Iterator[None]:
    """By default, cuDNN rounds float32 as coarsely as float16."""
    before = torch.backends.cudnn.allow_tf32
    torch.backends.cudnn.allow_tf32 = False
    try:
        yield
    finally:
        torch.backends.cudnn.allow_tf32 = before


@contextlib.contextmanager
def fused_on(kernels: str | None) -> Iterator[None]:
    """Forces fusion on that back end. `None` changes nothing."""
    before = backend.kernels, backend.use_fused_message_passing
    if kernels is not None:
        backend.kernels, backend.use_fused_message_passing = kernels, True
    try:
        yield
    finally:
        backend.kernels, backend.use_fused_message_passing = before
