import pytest
import torch

from torch_geometric import utils
from torch_geometric.utils import _packed_sort, undirected

COUNT = _packed_sort.MIN_SIZE_FOR_TIES


@pytest.fixture
def compare(monkeypatch):
    """Compares a call with its plain form, and returns whether it sorted."""
    def run(function, *args, **kwargs):
        try:
            return function(*args, **kwargs)
        except (ValueError, RuntimeError) as error:
            return repr(error)

    def check(*args, **kwargs):
        sorts, sort = [], _packed_sort.np.empty
        with monkeypatch.context() as patch:
            patch.setattr(_packed_sort.np, 'empty',
                          lambda *a, **k: sorts.append(1) or sort(*a, **k))
            found = run(*args, **kwargs)
            patch.setattr(_packed_sort, 'MIN_SIZE', float('inf'))
            patch.setattr(_packed_sort, 'MIN_SIZE_FOR_TIES', float('inf'))
            # Not on each platform is the plain sort stable by itself.
            patch.setattr(torch.Tensor, 'sort',
                          lambda x, stable: torch.sort(x, stable=True))
            expected = run(*args, **kwargs)
        assert type(found) is type(expected)
        if isinstance(expected, str):
            assert found == expected
        else:
            torch.testing.assert_close(found, expected, rtol=0, atol=0,
                                       check_stride=True)
        return bool(sorts)

    return check


def edges(size, dtype=torch.long):
    nodes = torch.randint(size, (40, ), dtype=dtype)  # So that edges repeat.
    return nodes[torch.randint(40, (2, COUNT))]


@pytest.mark.parametrize(
    'function', [utils.coalesce, utils.sort_edge_index, utils.to_undirected])
@pytest.mark.parametrize('size, dtype', [(1, torch.int64), (50, torch.int64),
                                         (2**31 - 1, torch.int32)])
def test_packed_edges_give_the_plain_result(function, size, dtype, compare):
    index, x = edges(size, dtype), torch.randn(COUNT, 2)
    for attrs in [(), (None, ), (x, ), ([], ), ((x, x[:, 0].long()), )]:
        assert compare(function, index, *attrs)
    assert compare(function, index.t().contiguous().t(), x, size)
    if function is not utils.to_undirected:
        assert compare(function, index, x, sort_by_row=False)
    function(index).detach_().resize_(10 * COUNT)


@pytest.mark.parametrize('reduce', ['mean', 'max', 'mul', 'unknown'])
def test_reductions_and_their_gradients(reduce, compare):
    def gradient(index, x):
        out = utils.coalesce(index, x, reduce=reduce)[1]
        return out, torch.autograd.grad(out.square().sum(), x)

    x = torch.randn(COUNT, requires_grad=True)
    assert compare(gradient, edges(50), x)
    assert compare(gradient, torch.randperm(2 * COUNT).view(2, -1), x)


def test_nodes_out_of_range_are_left_to_plain_operations(compare):
    index = edges(50)[:, :2000]
    for other in (index - 60, index.int() - 60, index + 2**40, index.float()):
        assert _packed_sort.sort_edges(other, None, True,
                                       with_order=False) is None
    compare(utils.coalesce, edges(50), num_nodes=3)


def test_few_equal_edges_keep_the_order_of_pytorch():
    index = edges(50)[:, :2000]
    order = utils.sort_edge_index(index, torch.arange(2000), 50)[1]
    assert order.equal((50 * index[0] + index[1]).sort().indices)


@pytest.mark.parametrize('size', [1, 50, 2**62])
def test_index_sort_is_stable(size, compare):
    index = edges(size).t().contiguous()[:, 0]
    assert compare(utils.index_sort, index, stable=True)
    for tensor in utils.index_sort(index):
        tensor.resize_(2 * COUNT)


@pytest.mark.parametrize('threads', [2, 5])
def test_threads_change_no_bit(threads, compare, monkeypatch):
    monkeypatch.setattr(_packed_sort, '_MIN_SIZE_FOR_THREAD', 100)
    monkeypatch.setattr(_packed_sort.torch, 'get_num_threads', lambda: threads)
    assert compare(utils.index_sort, edges(50)[0], stable=True)


def test_a_replaced_function_runs(monkeypatch):
    monkeypatch.setattr(undirected, 'coalesce', lambda *args: 'own')
    assert utils.to_undirected(edges(50)) == 'own'
    monkeypatch.setattr(utils._coalesce, 'scatter', lambda *args: 'own')
    assert utils.coalesce(edges(50), torch.ones(COUNT))[1] == 'own'
