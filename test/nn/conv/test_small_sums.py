"""Messages with edge features on small graphs, against dense maths."""
import pytest
import torch
import torch.nn.functional as F

from torch_geometric import _ops, nn

pytestmark = pytest.mark.skipif('native' not in _ops.installed_backends(),
                                reason='needs the native core')

SOURCES, TARGETS, EDGES, WIDTH = 50, 30, 3600, 37


class Weighted(nn.MessagePassing):
    def forward(self, x, edge_index, e, w):
        return self.propagate(edge_index, x=x, e=e, w=w,
                              size=(SOURCES, TARGETS))

    def message(self, x_j, e, w):
        return w.view(-1, 1) * F.relu(x_j + e)


class Linear(Weighted):
    def message(self, x_j, e, w):
        return w.view(-1, 1) * (x_j + e)


def inputs(*shapes):
    return [
        torch.randn(s, dtype=torch.double).requires_grad_() for s in shapes
    ]


def edges(targets, count=EDGES):
    return torch.stack(
        [torch.randint(SOURCES, (count, )),
         torch.randint(targets, (count, ))])


def dense(x, edge_index, e, w, targets, act=torch.relu):
    picks = F.one_hot(edge_index[0], SOURCES).double()
    sums = F.one_hot(edge_index[1], targets).double().t()
    return (sums * w) @ act(picks @ x + e)


def derivatives(out, given):
    loss = out.sin().sum()
    first = torch.autograd.grad(loss, given, retain_graph=True)
    followed = torch.autograd.grad(loss, given, create_graph=True)
    second = torch.autograd.grad(sum(g.square().sum() for g in followed),
                                 given)
    return [out, *first, *second]


def unsorted(run):
    """Returns the result, if a kernel gave it without a sort."""
    notes = []
    _ops.empty_cache()
    with _ops.listen(notes.append):
        out = run()
    assert [n.taken for n in notes if n.step == _ops.BACKEND] == ['native']
    return out


@pytest.mark.parametrize('cls, act', [(Weighted, torch.relu),
                                      (Linear, torch.clone)])
def test_an_own_message_with_weights_of_either_sign(cls, act):
    x, e, w = given = inputs((SOURCES, WIDTH), (EDGES, WIDTH), EDGES)
    index = edges(TARGETS)
    out = unsorted(lambda: cls()(x, index, e, w))
    torch.testing.assert_close(
        derivatives(out, given),
        derivatives(dense(x, index, e, w, TARGETS, act), given))


@pytest.mark.parametrize('flow', ['source_to_target', 'target_to_source'])
@pytest.mark.parametrize('train_eps', [False, True])
@pytest.mark.parametrize('edge_dim', [None, 3])
def test_gine(flow, train_eps, edge_dim):
    mlp = torch.nn.Sequential(torch.nn.Linear(WIDTH, 2))
    conv = nn.GINEConv(mlp, 0.25, train_eps, edge_dim, flow=flow).double()
    x, e = inputs((SOURCES, WIDTH), (EDGES, edge_dim or WIDTH))
    index = edges(SOURCES)
    out = unsorted(lambda: conv(x, index, e))

    index = index if flow == 'source_to_target' else index.flip(0)
    summed = dense(x, index, conv.lin(e) if edge_dim else e, 1, SOURCES)
    given = [x, e, *conv.parameters()]
    torch.testing.assert_close(
        derivatives(out, given),
        derivatives(mlp(summed + (1 + conv.eps) * x), given))


@pytest.mark.parametrize('flow', ['source_to_target', 'target_to_source'])
@pytest.mark.parametrize('train_eps', [False, True])
def test_gin(flow, train_eps):
    conv = nn.GINConv(torch.nn.Tanh(), 0.25, train_eps, flow=flow).double()
    x, = inputs((SOURCES, WIDTH))
    index = edges(SOURCES, 1000).int().t().contiguous().t()
    out = unsorted(lambda: conv(x / 9, index))

    index = index if flow == 'source_to_target' else index.flip(0)
    summed = dense(x, index.long(), 0, 1, SOURCES, torch.clone)
    given = [x, *conv.parameters()]
    torch.testing.assert_close(
        derivatives(out, given),
        derivatives(torch.tanh((summed + (1 + conv.eps) * x) / 9), given))


@pytest.mark.parametrize('train_eps', [False, True])
def test_gin_on_a_large_graph(train_eps):
    conv = nn.GINConv(torch.nn.Identity(), 0.25, train_eps).double()
    x, = inputs((SOURCES, 2700))
    index = edges(SOURCES, 400)
    out = conv(x, index)
    assert type(out.grad_fn.next_functions[0][0]).__name__.startswith('Norm')

    summed = dense(x, index, 0, 1, SOURCES, torch.clone)
    given = [x, *conv.parameters()]
    torch.testing.assert_close(derivatives(out, given),
                               derivatives(summed + (1 + conv.eps) * x, given))


def test_a_shift_needs_no_sort_and_a_byte_for_backward_at_any_size():
    count, saved = 2**20 // WIDTH + 1, []
    x, e = given = inputs((SOURCES, WIDTH), (count, WIDTH))
    index, w = edges(TARGETS, count), torch.randn(count).double()
    with torch.autograd.graph.saved_tensors_hooks(
            lambda t: saved.append(t.nbytes) or t, lambda t: t):
        out = unsorted(lambda: Weighted()(x, index, e, w))
    assert max(saved) == count * WIDTH
    wanted = dense(x, index, e, w, TARGETS)
    torch.testing.assert_close(
        [out, *torch.autograd.grad(out.sin().sum(), given)],
        [wanted, *torch.autograd.grad(wanted.sin().sum(), given)])


def test_the_inputs_may_be_edited_before_backward():
    conv, index = nn.GINEConv(torch.nn.Identity()).double(), edges(SOURCES)
    given = inputs((SOURCES, WIDTH), (EDGES, WIDTH))
    x, e = (leaf.clone() for leaf in given)
    out = unsorted(lambda: conv(x, index, e))
    wanted = dense(given[0], index, given[1], 1, SOURCES) + given[0]
    for tensor in (x, e, out):
        tensor.neg_()
    torch.testing.assert_close(torch.autograd.grad(out.sum(), given),
                               torch.autograd.grad(-wanted.sum(), given))


def test_tensors_that_a_transform_has_left_behind():
    (leaf, ), index, kept = inputs((SOURCES, WIDTH)), edges(SOURCES), []
    torch.func.grad(lambda x: kept.extend([2 * x, index + 0]) or x.sum())(leaf)
    out = nn.GINConv(torch.nn.Identity()).double()(*kept)
    wanted = 2 * (dense(leaf, index, 0, 1, SOURCES, torch.clone) + leaf)
    torch.testing.assert_close(derivatives(out, [leaf]),
                               derivatives(wanted, [leaf]))


def test_a_nan_reaches_its_target_alone():
    x, e, index = torch.ones(SOURCES, WIDTH), torch.ones(EDGES,
                                                         WIDTH), edges(9)
    e[7, 3] = float('nan')
    out = unsorted(lambda: nn.GINEConv(torch.nn.Identity())(x, index, e))
    assert out.isnan().nonzero().tolist() == [[int(index[1, 7]), 3]]


@pytest.mark.parametrize('end', [0, 1])
@pytest.mark.parametrize('node', [-1, SOURCES])
def test_an_index_out_of_range_is_named(end, node):
    index = edges(SOURCES)
    index[end, 5] = node
    with pytest.raises((IndexError, ValueError, RuntimeError),
                       match=str(node)):
        nn.GINEConv(torch.nn.Identity())(torch.ones(SOURCES, WIDTH), index,
                                         torch.ones(EDGES, WIDTH))


def test_threads_change_no_bit():
    count, results = 20_000, []
    given = inputs((SOURCES, WIDTH), (count, WIDTH), count)
    index, grad = edges(TARGETS, count), torch.randn(TARGETS, WIDTH).double()
    for threads in (1, 3):
        torch.set_num_threads(threads)
        out = unsorted(lambda: Weighted()(given[0], index, *given[1:]))
        results.append([out, *torch.autograd.grad(out, given, grad)])
    assert all(map(torch.equal, *results))
