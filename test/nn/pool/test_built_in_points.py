"""The operations on point clouds, against all pairs in float64."""
import math
import random
import signal
import traceback

import pytest
import torch

from torch_geometric import _ops, backend
from torch_geometric._ops.geometry import knn as points
from torch_geometric.nn import (
    DynamicEdgeConv,
    XConv,
    fps,
    knn,
    knn_graph,
    knn_interpolate,
    nearest,
    radius,
    radius_graph,
)
from torch_geometric.testing import withDevice

pytestmark = pytest.mark.filterwarnings('ignore:A point has more neighbors')


@pytest.fixture(params=[x for x in _ops.installed_backends() if x != 'triton'],
                autouse=True)
def kernels(request, monkeypatch):
    monkeypatch.setattr(backend, 'use_extensions', False)
    monkeypatch.setattr(backend, 'kernels', request.param)
    torch.manual_seed(0)


SHAPES = {
    'normal':
    torch.randn,
    'grid':
    lambda *size: torch.randint(4, size).float(),  # Many ties.
    'far':
    lambda *size: torch.randn(size) + 1e5,
    'two scales':
    lambda *size: torch.randn(size) * 1e-4 + 1e3 *
    (torch.rand(size[0], 1) < 0.5),
    'one spot':
    torch.ones,
    'huge':
    lambda *size: torch.randn(size) * 1e30,
    'tiny':
    lambda *size: torch.randn(size) * 1e-30,
    'half':
    lambda *size: (torch.randn(size) * 300).half(),
    'bfloat16':
    lambda *size: torch.randn(size).bfloat16(),
    'double':
    lambda *size: torch.randn(size, dtype=torch.float64) + 1e12,
}


def squared(x, y):
    out = torch.zeros(len(y), len(x), dtype=torch.float64)
    for a, b in zip(x.double().t(), y.double().t(), strict=True):
        out += (a - b[:, None])**2
    return out


def brute_force(distance, limit, reach=math.inf):
    distance, order = distance.sort(dim=1, stable=True)
    query, rank = (distance[:, :limit] < reach).nonzero().t()
    return torch.stack([query, order[query, rank]])


def case(shape, seed):
    pick = random.Random(f'{shape} {seed}').choice
    torch.manual_seed(seed)
    dim, clouds = pick([1, 2, 3, 3, 20, 70]), pick([1, 1, 4, 40])
    x, y = (SHAPES[shape](pick([1, 17, 200, 700]), dim) for _ in range(2))
    batch_x, batch_y = (2 * torch.randint(clouds, (len(z), )) for z in (x, y))
    if pick([True, True, False]):
        batch_x, batch_y = batch_x.sort()[0].int(), batch_y.sort()[0].int()
    return x, y, batch_x, batch_y, pick([0, 1, 3, 16, 50, 10**12])


def apart(x, y, batch_x, batch_y):
    return squared(x, y).masked_fill(batch_y[:, None] != batch_x, math.inf)


@pytest.mark.parametrize('seed', range(8))
@pytest.mark.parametrize('shape', SHAPES)
def test_neighbors(shape, seed):
    x, y, batch_x, batch_y, k = case(shape, seed)
    distance = apart(x, y, batch_x, batch_y)
    assert torch.equal(knn(x, y, k, batch_x, batch_y),
                       brute_force(distance, k))
    # On a grid, many points lie at exactly this radius.
    r = squared(x, y).flatten().quantile(0.1).sqrt().float().item()
    assert torch.equal(radius(x, y, r, batch_x, batch_y, k),
                       brute_force(distance, k, r * r))

    distance = apart(x, x, batch_x, batch_x)
    assert torch.equal(knn_graph(x, k, batch_x, True, 'target_to_source'),
                       brute_force(distance, k))
    distance.fill_diagonal_(math.inf)
    assert torch.equal(knn_graph(x, k, batch_x),
                       brute_force(distance, k).flip(0))
    assert torch.equal(radius_graph(x, r, batch_x, max_num_neighbors=k),
                       brute_force(distance, k, r * r).flip(0))


@withDevice
@pytest.mark.parametrize('shape', ['grid', 'normal'])
def test_a_large_cloud_on_each_device_and_on_threads(device, shape):
    x, threads = SHAPES[shape](2500, 3), torch.get_num_threads()
    torch.set_num_threads(3)
    out = knn(x.to(device), x.to(device), 7)
    samples = fps(x.to(device), ratio=0.1, random_start=False)
    torch.set_num_threads(threads)
    assert out.device == samples.device == x.to(device).device
    assert torch.equal(out.cpu(), brute_force(squared(x, x), 7))
    assert samples.tolist() == farthest(x, 0, 250)


def test_cosine():
    x, y = torch.randn(90, 5).double(), torch.randn(40, 5).double()
    x[7] = 0
    similarity = torch.cosine_similarity(y[:, None], x, dim=-1)
    scale = 10.0**torch.randint(-100, 100, (90, 1)).double()
    assert torch.equal(knn(x * scale, y, 60, cosine=True),
                       brute_force(-similarity, 60))


def farthest(x, first, count):
    distance, out = squared(x, x).fill_diagonal_(-1), [first]
    least = distance[first]
    while len(out) < count:
        out.append(int(least.argmax()))
        least = least.minimum(distance[out[-1]])
    return out


@pytest.mark.parametrize('seed', range(4))
@pytest.mark.parametrize('shape', SHAPES)
def test_farthest_points(shape, seed):
    x, _, batch, *_ = case(shape, seed)
    ratio = [0.25, 0.5, 1.0, 0.125][seed]
    out = fps(x, batch, ratio, random_start=seed > 0)
    expected = []
    for cloud in batch.unique():
        index = (batch == cloud).nonzero().view(-1)
        first = index.tolist().index(out[len(expected)]) if seed > 0 else 0
        count = math.ceil(ratio * len(index))
        expected += index[farthest(x[index], first, count)].tolist()
    assert out.tolist() == expected


def test_the_first_sample_follows_the_seed():
    x, batch = torch.randn(3000, 2), torch.arange(3000) // 3
    found = []
    for seed in (1, 1, 2):
        torch.manual_seed(seed)
        found.append(fps(x, batch, 0.1))
    assert torch.equal(found[0], found[1])
    assert not torch.equal(found[0], found[2])
    assert (found[0] % 3).bincount().min() > 280
    assert len(fps(x[:30], ratio=0.1)) == 3
    assert len(fps(x[:25], ratio=0.6)) == 15


def test_nearest():
    x, y = torch.randn(50, 3), torch.randn(9, 3)
    batch_x, batch_y = torch.arange(50) % 3, torch.arange(9) // 3
    assert torch.equal(nearest(x, y, batch_x, batch_y),
                       apart(y, x, batch_y, batch_x).argmin(dim=1))
    with pytest.raises(ValueError, match="no point of 'y'"):
        nearest(x, y, batch_x + 1, batch_y)


def test_no_points():
    none, some = torch.empty(0, 3), torch.randn(4, 3)
    batch = torch.empty(0, dtype=torch.long)
    for out in (knn(none, some, 2), knn(some, none, 2),
                radius_graph(none, 1.0, batch), knn_graph(some[:1], 3)):
        assert out.shape == (2, 0) and out.dtype == torch.long
    assert fps(none, batch).tolist() == fps(none).tolist() == []


def test_the_limit_warns_once_and_only_if_it_cuts(recwarn):
    points._warn_of_cut.cache_clear()
    x = torch.arange(4.0)
    radius_graph(x, 9.0, max_num_neighbors=3)
    knn_graph(x, 1)
    assert len(recwarn) == 0
    for _ in range(2):
        radius_graph(x, 9.0, max_num_neighbors=2)
    assert ['max_num_neighbors' in str(w.message) for w in recwarn] == [True]


def test_bad_input_is_refused():
    x, batch = torch.randn(4, 2), torch.tensor([0, 0, 1, 1])
    bad = x.index_fill(0, torch.tensor(2), math.nan)
    for message, call in [
        ('Point 2 has the coordinate nan', lambda: knn(x, bad, 1)),
        ('Point 2 has the coordinate nan', lambda: fps(bad)),
        ('coordinate -?inf', lambda: radius_graph(x / 0, 1.0)),
        ('same number of coordinates', lambda: knn(x, x[:, :1], 1)),
        ('3 entries', lambda: knn_graph(x, 1, batch[:3])),
        ('holds -1', lambda: knn_graph(x, 1, batch - 1)),
        ("'batch_size' is 1", lambda: knn_graph(x, 1, batch, batch_size=1)),
        ('not be negative', lambda: knn(x, x, -1)),
        ('not be negative', lambda: radius(x, x, math.nan)),
        ("'ratio'", lambda: fps(x, ratio=1.5)),
        ('a row for each', lambda: knn_graph(x[None], 1)),
        ('3 points in each', lambda: XConv(4, 4, 2, 3)(None, x, batch)),
    ]:
        with pytest.raises(ValueError, match=message):
            call()


def test_interpolation_at_a_known_point_is_finite_in_half_precision():
    x, pos = torch.randn(6, 2).half(), torch.randn(6, 3).half()
    out = knn_interpolate(x.requires_grad_(), pos, pos)
    assert out.dtype == torch.half and torch.equal(out, x)
    out.sum().backward()
    assert torch.equal(x.grad, torch.ones_like(x))


def test_a_layer_compiles_whole_and_has_gradients():
    conv = DynamicEdgeConv(torch.nn.Linear(6, 2), k=3)
    x = torch.randn(20, 3, requires_grad=True)
    compiled = torch.compile(lambda x: knn_graph(x, 3), backend='eager',
                             fullgraph=True)
    with torch._dynamo.config.patch(capture_dynamic_output_shape_ops=True):
        assert torch.equal(compiled(x), knn_graph(x, 3))
    index = brute_force(squared(x, x), 3)[1].view(20, 3)
    pairs = torch.cat([x[:, None].expand(-1, 3, -1), x[index] - x[:, None]], 2)
    ours, dense = conv(x), conv.nn(pairs).amax(dim=1)
    torch.testing.assert_close(ours, dense)
    torch.testing.assert_close(*(torch.autograd.grad(out.sum(), x)
                                 for out in (ours, dense)))


def test_the_operations_are_registered_rightly():
    x, ops = torch.randn(9, 2), torch.ops.torch_geometric
    torch.library.opcheck(ops.find_neighbors,
                          (x, None, None, None, 2, 1.0, False, True, None))
    torch.library.opcheck(ops.sample_farthest, (x, None, 0.5, None, None))


def test_no_limit_keeps_all_neighbors():
    edge_index = radius_graph(torch.rand(50, 2), 2.0, max_num_neighbors=None)
    assert edge_index.unique(dim=1).size(1) == 50 * 49


@pytest.mark.parametrize('offset', [1e4, 1e6, 1e30])
@pytest.mark.parametrize('k', [1, 5, 170])
def test_queries_from_far_away(offset, k):
    x, y = torch.rand(8000, 3), torch.randn(20, 3)
    y[::2] *= offset
    assert knn(x, y, k).equal(brute_force(squared(x, y), k))


@pytest.mark.parametrize('side', ['batch_x', 'batch_y'])
def test_one_batch_vector_of_several_clouds_is_refused(side):
    x = torch.rand(4, 1)
    assert knn(x, x, 1, **{side: torch.zeros(4).long()}).size(1) == 4
    with pytest.raises(ValueError, match="Pass both 'batch_x' and 'batch_y'"):
        radius(x, x, 0.5, **{side: torch.tensor([0, 0, 1, 1])})


@pytest.mark.skipif(not hasattr(signal, 'setitimer'), reason='needs timers')
@pytest.mark.parametrize('search',
                         [lambda x: fps(x, ratio=1.0), lambda x: knn(x, x, 5)])
def test_a_signal_ends_a_search_that_would_take_minutes(search):
    # The timer repeats, since Python drops what is raised in a finalizer. A
    # search that is deaf to signals gets only one, when it has returned.
    def interrupt(_, frame):
        if any(caller.f_code is search.__code__
               for caller, _ in traceback.walk_stack(frame)):
            heard.append(True)
            if len(heard) > 3:
                raise TimeoutError

    heard, x = [], torch.rand(400_000, 32)
    handler = signal.signal(signal.SIGALRM, interrupt)
    try:
        signal.setitimer(signal.ITIMER_REAL, 0.25, 0.25)
        with pytest.raises(TimeoutError):
            search(x)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, handler)
    assert knn(x[:9], x[:9], 1)[1].tolist() == list(range(9))
