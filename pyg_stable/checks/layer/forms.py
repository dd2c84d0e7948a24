"""Each form of the same edges gives the same answer."""
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor

import torch_geometric.typing
from pyg_stable.checks.layer.graphs import Graphs
from pyg_stable.checks.layer.measure import (
    Cases,
    Violation,
    deterministic,
    distance,
    require_close,
    require_finite,
    step,
)
from pyg_stable.checks.layer.subject import Subject
from torch_geometric import EdgeIndex
from torch_geometric.utils import to_torch_csr_tensor


def cases(subject: Subject) -> Cases:
    forms: dict[str, Callable[[Graphs], Graphs]] = {}
    if subject.takes('edge_index') or subject.call is not None:
        forms = {
            'edge order': partial(_sorted, 1),
            'int32': lambda g: g.replace(edge_index=g.edge_index.int()),
            'EdgeIndex': partial(_edge_index, None),
            'EdgeIndex by row': partial(_edge_index, 'row'),
            'EdgeIndex by column': partial(_edge_index, 'col'),
        }
    if subject.takes_sparse and subject.device.type != 'mps':
        forms['COO'] = partial(_sparse, subject, _coo)
        forms['CSR'] = partial(_sparse, subject, _csr)
        if torch_geometric.typing.WITH_TORCH_SPARSE:
            forms['SparseTensor'] = partial(_sparse, subject, _sparse_tensor)
    for name, form in forms.items():
        yield name, partial(_same_answer, subject, form)
    if forms:
        yield 'built under the flag', partial(_built_under_flag, subject)


def _sorted(row: int, graphs: Graphs) -> Graphs:
    key = graphs.edge_index[row] * len(graphs.x) + graphs.edge_index[1 - row]
    return graphs.take_edges(key.argsort())


def _edge_index(order: str | None, graphs: Graphs) -> Graphs:
    if order is not None:
        graphs = _sorted(int(order == 'col'), graphs)
    size = (len(graphs.x), len(graphs.x))
    return graphs.replace(edge_index=EdgeIndex(
        graphs.edge_index.contiguous(), sparse_size=size, sort_order=order))


def _sparse(subject: Subject, convert: Callable, graphs: Graphs) -> Graphs:
    """Moves the one attribute that the layer reads into the matrix."""
    graphs, name = _sorted(1, graphs), subject.sparse_values
    if name is None:
        names = ['edge_attr'] * bool(subject.edge_dim)
        names += ['edge_type', 'edge_weight']
        name = next(filter(subject.takes, names), '')
    values, moved = (getattr(graphs, name), {
        name: None
    }) if name else (None, {})
    adj_t = convert(graphs.edge_index.flip(0), values, len(graphs.x))
    return graphs.replace(edge_index=adj_t, **moved)


def _coo(index: Tensor, values: Tensor | None, size: int) -> Tensor:
    if values is None:
        values = torch.ones(index.size(1), device=index.device)
    return torch.sparse_coo_tensor(index, values,
                                   (size, size, *values.shape[1:]),
                                   check_invariants=True).coalesce()


def _csr(index: Tensor, values: Tensor | None, size: int) -> Tensor:
    return to_torch_csr_tensor(index, values, size, is_coalesced=True)


def _sparse_tensor(index: Tensor, values: Tensor | None, size: int) -> Any:
    return torch_geometric.typing.SparseTensor.from_edge_index(
        index, values, (size, size))


def _same_answer(subject: Subject, form: Callable[[Graphs], Graphs]) -> None:
    graphs, layer = subject.graphs.ordinary(), subject.build()
    expected = step(subject, layer, graphs)
    narrow = step(subject, layer, graphs, torch.bfloat16)['the output']
    # Each form may round in its own way, but no worse.
    bfloat16 = 2 * torch.finfo(torch.bfloat16).eps + 4 * distance(
        narrow, expected['the output'])

    for flag, autocast in [(False, None), (True, None),
                           (False, torch.bfloat16), (True, torch.bfloat16)]:
        try:
            with deterministic(flag):
                results = step(subject, layer, graphs, autocast, form)
            if autocast is not None:
                require_close(results['the output'], expected['the output'],
                              bfloat16)
                continue
            for name in ('the output', "the gradient of 'x'",
                         "the gradient of 'edge_weight'"):
                if name in expected and name not in results:
                    raise Violation(f'{name} is missing')
                if name in expected:
                    require_close(results[name], expected[name], what=name)
        except Exception as error:
            mode = ' with the flag' * flag + ' under autocast' * bool(autocast)
            raise Violation(
                f'{type(error).__name__}{mode}: {error}') from error

    # A layer may read its edges again for a loss of its own.
    require_finite(step(subject, layer.train(), graphs, None, form))


def _built_under_flag(subject: Subject) -> None:
    """Such a layer reads the pointers of sorted edges."""
    with deterministic():
        layer = subject.build()
    graphs = _sorted(1, subject.graphs.ordinary())
    require_close(subject.output(layer, _edge_index('col', graphs)),
                  subject.output(layer, graphs))
