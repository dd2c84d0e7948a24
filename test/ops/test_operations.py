"""Each operation on each backend, against dense maths in float64."""
from functools import partial

import pytest
import torch
import torch.nn.functional as F

from torch_geometric import backend
from torch_geometric._ops import Edges, heuristics, installed_backends
from torch_geometric._ops.message import (
    attention,
    gather_mm,
    gspmm,
    sddmm,
    spmm,
)
from torch_geometric._ops.operation import IndexedOperation
from torch_geometric._ops.segment import by_index, reduce
from torch_geometric._ops.segment.softmax import softmax_grads, softmax_rows
from torch_geometric._ops.sparse.index import ScatterIndex
from torch_geometric.testing import withDevice
from torch_geometric.testing.recorder import OperationRecorder

N, M, E, H, C, D, R = 6, 5, 23, 2, 3, 4, 3


def extreme(T, rows, _):
    hidden = rows[:, None].where(T[:, :, None] > 0, -torch.inf)
    return hidden.amax(0).where(T.sum(0)[:, None] > 0, 0.0)


def first_maxima(S, T, x, weight, *_):
    rows = (S @ x * weight)[:, None].where(T[:, :, None] > 0, -torch.inf)
    (out, first), is_used = rows.max(0), T.sum(0)[:, None] > 0
    return out.where(is_used, 0.0), first.where(is_used, len(S))


def softmax(T, rows, slope):
    weights = F.leaky_relu(rows, slope).exp()
    return weights / (T @ T.t() @ weights)


def scores(S, T, nodes, att, edge_attr, weight, slope):
    z = torch.einsum('en,nhc->ehc', torch.cat([S, T], 1), nodes)
    if edge_attr is not None:
        z = z + (edge_attr @ weight.t()).view(E, H, C)
    return (F.leaky_relu(z, slope) * att).sum(-1)


def grads(S, T, grad, *terms):
    with torch.enable_grad():
        leaves = [x.detach().requires_grad_() for x in terms[:4]]
        return torch.autograd.grad(scores(S, T, *leaves, terms[4]), leaves,
                                   grad)


def slots(S, T, adds_loops):
    if not adds_loops:
        return S, T
    is_kept = (S.argmax(1) != T.argmax(1))[:, None]
    loops = min(S.size(1), T.size(1))
    return [
        torch.cat([X * is_kept, torch.eye(loops, X.size(1))]) for X in (S, T)
    ]


def normalized_sum(S, T, x, weight, norm, adds_loops, is_transposed):
    S, T = slots(S, T, adds_loops)
    weight = torch.ones(len(S), H).double() if weight is None else weight
    matrix = torch.einsum('em,en,eh->hmn', T, S, weight)
    if norm == 'mean':
        matrix = matrix / T.sum(0).clamp(min=1)[:, None]
    matrix = matrix.mT if is_transposed else matrix
    return torch.einsum('hmn,nhc->mhc', matrix, x)


def attend(S, T, value, key, query, att, attr, weight, keep, score, factor,
           adds_loops, sorts_weights):
    S, T = slots(S, T, adds_loops)
    value, key, query = [
        x if x is None else torch.einsum('en,nhc->ehc', X, x)
        for X, x in [(S, value), (S, key), (T, query)]
    ]
    term = 0 if weight is None else (attr @ weight).view(-1, H, C)
    if score == 'ends':
        s = (value * att[0]).sum(-1) + (query * att[1]).sum(-1) + attr
        s = F.leaky_relu(s, factor)
    elif score == 'additive':
        s = (F.leaky_relu(value + query + term, factor) * att).sum(-1)
    else:
        s, value = ((key + term) * query).sum(-1) * factor, value + term
    is_kept = T.sum(1, keepdim=True)
    weights = s.exp() * is_kept / (T @ T.t() @ s.exp() + 1 - is_kept)
    kept = weights if keep is None else weights * keep.detach()
    if sorts_weights:
        target = T.argmax(1).where(T.any(1), M).tolist()
        weights = weights[sorted(range(len(T)), key=target.__getitem__)]
    return torch.einsum('em,eh,ehc->mhc', T, kept, value), weights


def reduce_messages(S, T, x, weight, attr, projection, t, is_rectified, kinds):
    m = S @ x if weight is None else weight * (S @ x)
    if attr is not None:
        m = m + (attr if projection is None else attr @ projection)
    m = m.relu() if is_rectified else m
    average = (T / T.sum(0).clamp(min=1)).t()
    reductions = {
        'sum': lambda: T.t() @ m,
        'mean': lambda: average @ m,
        'amax': lambda: extreme(T, m, None),
        'amin': lambda: -extreme(T, -m, None),
        'var': lambda: average @ m**2 - (average @ m)**2,
        'softmax': lambda: T.t() @ (m * softmax(T, m * t, 1.0)),
    }
    return torch.stack([reductions[kind]() for kind in kinds.split(',')])


def typed_sum(S, T, K, x, weight, norm):
    matrix = torch.einsum('er,em,en->rmn', K, T, S)
    if norm == 'mean':
        matrix = matrix / matrix.sum(2, keepdim=True).clamp(min=1)
    return torch.einsum('rmn,nbi,rbio->mbo', matrix, x, weight)


def pulled(function, arguments, grad, count):
    with torch.enable_grad():
        leaves = [
            x if x is None else x.detach().requires_grad_()
            for x in arguments[:count]
        ]
        out = function(*leaves, *arguments[count:])
        found = iter(
            torch.autograd.grad(out, [x for x in leaves if x is not None],
                                grad))
    return tuple(torch.ones(0) if x is None else next(found) for x in leaves)


def attend_grads(S, T, out_grad, weights_grad, weights, *inputs):
    return pulled(partial(attend, S, T), inputs[:-1], (out_grad, weights_grad),
                  6)


VALUE, QUERY, SLOTS = (N, H, C), (M, H, C), E + M
DOT = [
    VALUE, VALUE, QUERY, None, (E, D), (D, H * C), None, 'dot', 0.6, False,
    True
]
MESSAGES = [(N, C), None, (E, D), (D, C), (1, C), True, 'softmax,var,amax']
TYPED = [VALUE, (R, H, C, D), 'mean']
TERMS = [(N + M, H, C), (1, H, C), (E, D), (H * C, D), 0.2]
# The arguments after the groups, where a tuple is the shape of a tensor, and
# the result from one-hot matrices of the sources and the targets.
SAMPLES = [
    (reduce.gather_rows, [(M, H, C)],
     lambda T, x: torch.einsum('em,mhc->ehc', T, x)),
    (reduce.sum_rows, [(E, 1)], lambda T, x: T.t() @ x),
    (reduce.sum_rows, [(E, C)], lambda T, x: T.t() @ x),
    (reduce.count_rows, [], lambda T: T.sum(0).long()),
    (reduce.extreme_rows, [(E, C), 'amax'], extreme),
    (reduce.extreme_rows, [(E, C), 'amin'],
     lambda T, x, _: -extreme(T, -x, _)),
    (by_index.first_extremes, [(N, C), (E, 1), 'max', True], first_maxima),
    (softmax_rows, [(E, H), 1.0], softmax),
    (softmax_rows, [(E, H), -0.5], softmax),
    (softmax_grads, [(E, H), (E, H), (E, H), 0.2],
     lambda T, g, w, x, s: w * (g - T @ T.t() @ (g * w)) * (
         (x > 0) + s * (x <= 0).double())),
    (spmm.neighbor_sum, [(N, H, C), None],
     lambda S, T, x, _: torch.einsum('em,en,nhc->mhc', T, S, x)),
    (spmm.neighbor_sum, [(N, H, C), (E, H)],
     lambda S, T, x, w: torch.einsum('em,en,nhc,eh->mhc', T, S, x, w)),
    (sddmm.edge_dot, [(N, H, C), (M, H, C)],
     lambda S, T, j, i: torch.einsum('en,em,nhc,mhc->eh', S, T, j, i)),
    (sddmm.edge_sum, [(N, H), (M, H)], lambda S, T, j, i: S @ j + T @ i),
    (sddmm.additive_scores, [*TERMS[:2], None, None, -0.5], scores),
    (sddmm.additive_scores, TERMS, scores),
    (sddmm.additive_grads, [(E, H), *TERMS, True], grads),
    (spmm.normalized_sum, [VALUE, (SLOTS, H), 'mean', True, False],
     normalized_sum),
    (spmm.normalized_sum, [QUERY, (E, H), 'mean', False, True],
     normalized_sum),
    (attention.attend, [VALUE, None, QUERY, (2, H, C), (SLOTS, H), None, None,
                        'ends', 0.2, True, False], attend),
    (attention.attend, [VALUE, None, QUERY, (1, H, C), (SLOTS, D), (D, H * C),
                        None, 'additive', -0.5, True, True], attend),
    (attention.attend, DOT, attend),
    (attention.attend_grads, [QUERY, (E, H), (E, H), *DOT, True],
     attend_grads),
    (gspmm.reduce_messages, MESSAGES, reduce_messages),
    (gspmm.reduce_messages,
     [(N, C), (E, 1), (E, C), None, None, False, 'amin,mean,sum'],
     reduce_messages),
    (gspmm.reduce_messages_grads, [(3, M, C), *MESSAGES, True],
     lambda S, T, g, *x: pulled(partial(reduce_messages, S, T), x[:-1], g, 5)),
    (gather_mm.typed_sum, TYPED, typed_sum),
    (gather_mm.typed_sum_grads, [(M, H, D), *TYPED, True],
     lambda S, T, K, g, *x: pulled(partial(typed_sum, S, T, K), x[:-1], g, 2)),
]  # yapf: disable
withSample = pytest.mark.parametrize('operation, shapes, dense', SAMPLES,
                                     ids=[row[0].name for row in SAMPLES])


@pytest.fixture(params=installed_backends('neighbor_sum'), autouse=True)
def kernels(request, monkeypatch):
    monkeypatch.setattr(backend, 'kernels', request.param)
    torch.manual_seed(0)


def ends(operation, dtype=torch.int64, device='cpu', num_edges=E):
    # Unsorted, with repeated edges and a last node that has none.
    sizes = [[M], [N, M], [N, M, R]][len(operation.indices) - 1]
    return [(torch.randint(size - 1, (num_edges, )).to(device, dtype), size)
            for size in sizes]


def values(operation, shapes, dtype=torch.float64, device='cpu'):
    def make(shape):  # Not contiguous, as a compiler may hand it over.
        x = torch.randn(shape[::-1]).permute(*reversed(range(len(shape))))
        return x.to(device, dtype).requires_grad_(bool(operation.backward))

    return [make(x) if isinstance(x, tuple) else x for x in shapes]


def with_grads(function, arguments):
    out = function(*arguments)
    inputs = [x for x in arguments if getattr(x, 'requires_grad', False)]
    outs = list(out) if isinstance(out, tuple) else [out]
    if inputs:
        pulls = [
            torch.arange(x.numel()).cos().view(x.shape).to(x) for x in outs
        ]
        outs += torch.autograd.grad(outs, inputs, pulls)
    return outs


def test_each_registered_operation_has_a_sample():
    assert {type(row[0])
            for row in SAMPLES} == set(IndexedOperation.__subclasses__())


def test_names_and_schemas_are_permanent():
    one = 'Tensor index, SymInt size'
    two = ('Tensor source, SymInt num_sources, Tensor target, '
           'SymInt num_targets')
    terms = ('Tensor nodes, Tensor att, Tensor? edge_attr, Tensor? weight, '
             'float slope')
    attends = ('Tensor value, Tensor? key, Tensor? query, Tensor? att, '
               'Tensor? edge_attr, Tensor? edge_weight, Tensor? keep, '
               'str score, float factor, bool adds_loops, bool sorts_weights')
    reduces = ('Tensor x, Tensor? weight, Tensor? edge_attr, '
               'Tensor? edge_weight, Tensor? sharpness, bool is_rectified, '
               'str reductions')
    three = f'{two}, Tensor edge_type, SymInt num_types'
    for name, arguments in {
            'gather_rows':
            f'{one}, Tensor rows',
            'sum_rows':
            f'{one}, Tensor rows',
            'count_rows':
            one,
            'extreme_rows':
            f'{one}, Tensor rows, str reduce',
            'first_extremes':
            f'{two}, Tensor x, Tensor? weight, str reduce, bool has_sources',
            'softmax_rows':
            f'{one}, Tensor rows, float slope',
            'softmax_grads':
            f'{one}, Tensor grad, Tensor weights, Tensor? rows, '
            'float slope',
            'neighbor_sum':
            f'{two}, Tensor x, Tensor? weight',
            'edge_dot':
            f'{two}, Tensor x_j, Tensor x_i',
            'edge_sum':
            f'{two}, Tensor x_j, Tensor x_i',
            'additive_scores':
            f'{two}, {terms}',
            'additive_grads':
            f'{two}, Tensor grad, {terms}, bool for_edge_attr',
            'normalized_sum':
            f'{two}, Tensor x, Tensor? weight, str norm, bool adds_loops, '
            'bool is_transposed',
            'attend':
            f'{two}, {attends}',
            'attend_grads':
            f'{two}, Tensor out_grad, Tensor? weights_grad, Tensor weights, '
            f'{attends}, bool for_edge_attr',
            'reduce_messages':
            f'{two}, {reduces}',
            'reduce_messages_grads':
            f'{two}, Tensor grad, {reduces}, bool for_edges',
            'typed_sum':
            f'{three}, Tensor x, Tensor weight, str norm',
            'typed_sum_grads':
            f'{three}, Tensor grad, Tensor x, Tensor weight, str norm, '
            'bool for_x',
    }.items():
        schema = getattr(torch.ops.torch_geometric, name).default._schema
        assert f'({arguments}, SymInt sort_from) ->' in str(schema)


@withDevice
@withSample
@pytest.mark.parametrize('index_dtype', [torch.int64, torch.int32])
@pytest.mark.parametrize('sort_from, is_compiled', [(0, False), (0, True),
                                                    (E + 1, True)])
def test_values_and_gradients(device, operation, shapes, dense, index_dtype,
                              sort_from, is_compiled):
    pairs = ends(operation, index_dtype, device)
    groups = [ScatterIndex(*pair, sort_from, is_compiled) for pair in pairs]
    given = values(operation, shapes, torch.float32, device)
    if operation is attention.attend_grads:  # These must fit the others.
        given[2] = attention.attend(*groups, *given[3:-1])[1]
    outs = with_grads(lambda *args: operation(*groups, *args), given)

    hots = [F.one_hot(i.cpu().long(), size).double() for i, size in pairs]
    wide = [x.cpu().double() if torch.is_tensor(x) else x for x in given]
    expected = with_grads(lambda *args: dense(*hots, *args), wide)
    assert outs[0].is_contiguous()
    for out, value in zip(outs, expected, strict=True):
        value = value.float() if value.is_floating_point() else value
        torch.testing.assert_close(out.cpu(), value)


@pytest.mark.parametrize('sorts', [False, True])
@pytest.mark.parametrize('norm', ['none', 'mean'])
@pytest.mark.parametrize('weight', [None, (E, 1)])
def test_a_sum_of_one_head(monkeypatch, sorts, norm, weight):
    monkeypatch.setattr(heuristics, '_MIN_ELEMENTS_TO_SORT_ON_CORE',
                        0 if sorts else 2**20)
    operation = spmm.normalized_sum
    pairs, given = ends(operation), values(operation, [(N, 21), weight])
    groups = [ScatterIndex(*pair) for pair in pairs]
    S, T = [F.one_hot(*pair).double() for pair in pairs]
    T = T / T.sum(0).clamp(min=1) if norm == 'mean' else T
    torch.testing.assert_close(
        with_grads(lambda *x: operation(*groups, *x, norm, False, False),
                   given),
        with_grads(lambda x, w: T.t() @ (S @ x * (1 if w is None else w)),
                   given))


@withSample
@pytest.mark.parametrize('sort_from, num_edges', [(0, E), (E + 1, E), (1, 0)])
def test_opcheck(operation, shapes, dense, sort_from, num_edges):
    shapes = [(num_edges + x[0] - E,
               *x[1:]) if isinstance(x, tuple) and x[0] >= E else x
              for x in shapes]
    pairs = ends(operation, num_edges=num_edges)
    flat = [x for pair in pairs for x in pair]
    torch.library.opcheck(operation.registered.default,
                          (*flat, *values(operation, shapes), sort_from))


@pytest.mark.parametrize('operation, shapes',
                         [row[:2] for row in SAMPLES if row[0].backward])
@pytest.mark.parametrize('is_compiled', [False, True])
def test_second_derivatives(operation, shapes, is_compiled):
    groups = [ScatterIndex(*pair, 0, is_compiled) for pair in ends(operation)]

    def sine(*args):
        out = operation(*groups, *args)
        return out.sin() if torch.is_tensor(out) else tuple(map(
            torch.sin, out))

    assert torch.autograd.gradgradcheck(sine, values(operation, shapes),
                                        fast_mode=True)


@withSample
@pytest.mark.parametrize('bad', [-1, M])
@pytest.mark.parametrize('sort_from', [0, E + 1])
def test_a_bad_index_is_refused(operation, shapes, dense, bad, sort_from):
    pairs = ends(operation)
    pairs[-1][0][7] = bad
    flat = [x for pair in pairs for x in pair]
    with pytest.raises((IndexError, RuntimeError), match='out of'):
        operation.registered(*flat, *values(operation, shapes), sort_from)


@pytest.mark.parametrize('sort_from', [0, 9])
def test_a_softmax_of_large_and_of_masked_scores(sort_from):
    rows = torch.tensor([[1e4], [-torch.inf], [1e4], [-torch.inf], [-1e4]])
    groups = ScatterIndex(torch.tensor([0, 1, 0, 1, 2]), 3, sort_from)
    out = softmax_rows(groups, rows, 1.0)
    assert out.view(-1).tolist() == [0.5, 0, 0.5, 0, 1]


def test_sampled_products_get_sorted_and_distinct_columns(monkeypatch):
    def checked(matrix, *args, **kwargs):
        calls.append(
            torch.sparse_csr_tensor(matrix.crow_indices(),
                                    matrix.col_indices(), matrix.values(),
                                    matrix.shape, check_invariants=True))
        return sampled_addmm(matrix, *args, **kwargs)

    calls, sampled_addmm = [], torch.sparse.sampled_addmm
    monkeypatch.setattr(torch.sparse, 'sampled_addmm', checked)
    monkeypatch.setattr(backend, 'kernels', 'reference')
    groups = [
        ScatterIndex(*pair) for pair in ends(sddmm.edge_dot, num_edges=90)
    ]
    sddmm.edge_dot(*groups, torch.ones(N, H, C), torch.ones(M, H, C))
    assert len(calls) == H


@pytest.mark.parametrize('operation', [reduce.gather_rows, sddmm.edge_sum])
def test_the_backward_of_a_lookup_adds_up_in_float32(operation):
    hub = ScatterIndex(torch.zeros(4096, dtype=torch.long), 1)
    x = torch.ones(1, 1, dtype=torch.bfloat16, requires_grad=True)
    count = len(operation.indices)
    with OperationRecorder() as recorder:
        operation(*[hub] * count, *[x] * count).sum().backward()
    # The CPU widens some sums by itself, and CUDA does not.
    sums = recorder.named('scatter_add', 'sum_rows')
    assert {op.outputs[0][0] for op in sums} == {torch.float32}
    assert x.grad.item() == 4096 * count


def test_an_edit_of_the_index_cannot_change_a_gradient():
    x, index = torch.ones(2, 1, 1, requires_grad=True), torch.tensor([0, 0, 1])
    planned = Edges.between(index, 2, index, 2).aggregate(x)
    unplanned = reduce.gather_rows(ScatterIndex(index, 2), x)
    index.fill_(1)
    assert torch.autograd.grad(planned.sum(), x)[0].view(-1).tolist() == [2, 1]
    with pytest.raises(RuntimeError, match='modified by an inplace'):
        unplanned.sum().backward()


def test_both_sides_of_a_dot_product_can_be_edited():
    leaf, loop = torch.full((1, 1, 1), 3.0,
                            requires_grad=True), torch.tensor([0])
    x_j, x_i = 2 * leaf, 5 * leaf
    out = Edges.between(loop, 1, loop, 1).dot(x_j, x_i)
    x_j.zero_(), x_i.zero_()
    assert torch.autograd.grad(out.sum(), leaf)[0].item() == 60
