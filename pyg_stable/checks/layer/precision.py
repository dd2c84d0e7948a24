"""Half precision is finite and close to float32, and float64 works."""
from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor

from pyg_stable.checks.layer.graphs import Graphs
from pyg_stable.checks.layer.measure import (
    Cases,
    Violation,
    distance,
    require_close,
    require_finite,
    step,
)
from pyg_stable.checks.layer.subject import Subject
from torch_geometric.testing.recorder import Operation, OperationRecorder

_HALF = (torch.float16, torch.bfloat16)
_ROOM = 2.0**13  # Results beyond this leave float16 no room to get there.
# PyTorch's sums, and the registered ones, whose kernels may show nothing.
_SUMS = ('scatter_add', 'index_add', 'segment_reduce', 'sum_rows',
         'softmax_rows', 'softmax_grads', 'neighbor_sum', 'edge_dot',
         'additive_scores', 'additive_grads', 'normalized_sum', 'attend',
         'attend_grads', 'reduce_messages', 'reduce_messages_grads',
         'typed_sum', 'typed_sum_grads')


def cases(subject: Subject) -> Cases:
    maker = subject.graphs
    if subject.device.type != 'mps':
        yield 'float64', partial(_double, subject)
    for name, make, dtypes in [
        ('ordinary', maker.ordinary, _HALF),
        ('zero rows', lambda: _zero_rows(maker.ordinary()), _HALF),
        ('near 300', lambda: _near_300(maker.ordinary()), _HALF),
        ('hub', lambda: maker.hub(5000), _HALF),
        ('70,000 nodes', lambda: maker.ring(70_000), _HALF[:1]),
    ]:
        yield name, partial(_half, subject, make, dtypes, name == 'zero rows')
    yield 'wide sums', partial(_wide_sums, subject)


def _zero_rows(graphs: Graphs) -> Graphs:
    # One row, and one whole graph.
    keep = (graphs.batch != 1).index_fill(0, graphs.batch[:1] + 2, False)
    return graphs.replace(x=graphs.x * keep.view(-1, 1))


def _near_300(graphs: Graphs) -> Graphs:
    return graphs.replace(x=300 + 30 * graphs.x)


def _double(subject: Subject) -> None:
    layer, graphs = subject.build(), subject.graphs.ordinary()
    expected = subject.output(layer, graphs)
    results = step(subject, layer.double(), graphs.map_floats(Tensor.double))
    require_finite(results)
    if (out := results['the output']).dtype != torch.float64:
        raise Violation(f'the output is {out.dtype}')
    require_close(out, expected)


def _half(subject: Subject, make: Callable[[], Graphs],
          dtypes: tuple[torch.dtype, ...], has_zeros: bool) -> None:
    for dtype in dtypes:
        # Rounded first, so that only the layer's own error is left.
        layer = subject.build().to(dtype).float()
        graphs = make().map_floats(partial(_round, dtype))
        # The other cases cover backward at a fraction of the time.
        run = step if len(graphs.x) < 10_000 else torch.no_grad()(step)
        expected = run(subject, layer, graphs)
        require_finite(expected)
        fitting = {
            name
            for name, value in expected.items()
            if dtype != torch.float16 or _peak(value) < _ROOM
        }
        if 'the output' not in fitting:
            continue
        if has_zeros:  # Only an epsilon could make anything large here.
            fitting = set(expected)

        out = expected['the output']
        tolerance = 4 * (torch.finfo(dtype).eps +
                         _sensitivity(subject, graphs, dtype, out))
        narrow = graphs.map_floats(partial(Tensor.to, dtype=dtype))
        for mode, model, inputs, autocast in [
            ('under autocast', layer, graphs, dtype),
            ('as a cast model', subject.build().to(dtype), narrow, None),
        ]:
            try:
                results = run(subject, model, inputs, autocast)
                require_finite(
                    {k: results[k]
                     for k in results if k in fitting})
                require_close(results['the output'], out, tolerance)
            except (Violation, RuntimeError) as error:
                raise Violation(f'{dtype} {mode}: {error}') from error


def _round(dtype: torch.dtype, x: Tensor) -> Tensor:
    return x.to(dtype).float()


def _peak(x: Tensor) -> float:
    return float(x.to_dense().abs().max()) if x.numel() > 0 else 0.0


@torch.no_grad()
def _sensitivity(subject: Subject, graphs: Graphs, dtype: torch.dtype,
                 expected: Tensor) -> float:
    """How far float32 itself moves when all it is given moves by a rounding.

    No implementation in `dtype` can be held to less.
    """
    random = torch.Generator().manual_seed(0)

    def jitter(x: Tensor) -> Tensor:
        noise = torch.randn(x.shape, generator=random).to(x.device)
        return x * (1 + noise * torch.finfo(dtype).eps / 2)

    errors = [0.0]
    for _ in range(3 if len(graphs.x) < 100 else 1):
        moved = subject.build().to(dtype).float()
        for parameter in moved.parameters():
            parameter.copy_(jitter(parameter))
        out = subject.output(moved, graphs.map_floats(jitter))
        if out.shape == expected.shape:
            errors.append(distance(out, expected))
    return max(errors)


def _wide_sums(subject: Subject) -> None:
    # The CPU widens some of these by itself, which hides what CUDA would do.
    def is_narrow_sum(op: Operation) -> bool:
        return (op.name in _SUMS or op.is_atomic
                and 'index_put' in op.name) and op.outputs[0][0] in _HALF

    layer = subject.build().half()
    graphs = subject.graphs.ordinary().map_floats(Tensor.half)
    with OperationRecorder() as recorder:
        step(subject, layer, graphs)
    if names := {op.name for op in recorder.operations if is_narrow_sum(op)}:
        raise Violation(f"{', '.join(sorted(names))} adds up in float16")
