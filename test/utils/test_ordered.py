from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from torch._subclasses import FakeTensorMode
from torch.autograd import forward_ad
from torch.fx.experimental.proxy_tensor import make_fx
from torch.utils.checkpoint import checkpoint

from torch_geometric import Index
from torch_geometric.testing import withDevice
from torch_geometric.testing.recorder import OperationRecorder
from torch_geometric.utils import scatter, softmax

REDUCTIONS = {
    'sum': torch.sum,
    'mean': torch.mean,
    'max': torch.amax,
    'min': torch.amin,
    'mul': torch.prod,
}
INDEX = torch.tensor([3, 0, 3, 1, 3, 0])


@pytest.fixture(autouse=True)
def deterministic(monkeypatch):
    monkeypatch.setenv('CUBLAS_WORKSPACE_CONFIG', ':4096:8')
    torch.manual_seed(0)
    torch.use_deterministic_algorithms(True)
    yield
    torch.use_deterministic_algorithms(False)


def only_ordered():
    return OperationRecorder(refuse=lambda op: op.is_unordered)


def dense_scatter(src, index, dim, size, reduce):
    src = src.movedim(dim, 0)
    empty = src.new_full(src.shape[1:], float(reduce == 'mul'))
    groups = [src[index == i] for i in range(size)]
    outs = [REDUCTIONS[reduce](g, dim=0) if len(g) else empty for g in groups]
    return torch.stack(outs, dim=dim)


@withDevice
@pytest.mark.parametrize('reduce', REDUCTIONS)
@pytest.mark.parametrize('shape, dim', [
    ((60, ), 0),
    ((60, 1, 1), 0),
    ((60, 17), 0),
    ((60, 3, 2), 0),
    ((2, 60, 3), -2),
    ((3, 60), -1),
    ((60, 0), 0),
])
def test_ordered_scatter_matches_dense_maths(device, reduce, shape, dim):
    index = (torch.rand(60)**3 * 12).long() * 2  # Skewed, with empty groups.
    src = (1 + torch.randn(shape) / 8).to(device).requires_grad_()
    src64 = src.detach().cpu().double().requires_grad_()
    expected = dense_scatter(src64, index, dim, 25, reduce)
    weight = torch.randn(expected.shape)
    expected.backward(weight.double())

    with only_ordered():
        out = scatter(src, index.to(device), dim, 25, reduce)
        out.backward(weight.to(device))

    assert out.is_contiguous()
    torch.testing.assert_close(out.cpu(), expected.float())
    torch.testing.assert_close(src.grad.cpu(), src64.grad.float())


@pytest.mark.parametrize('shape', [(6, ), (6, 1), (6, 1, 1), (1, 6, 1)])
def test_singleton_dimensions_take_a_flat_scatter(monkeypatch, shape):
    monkeypatch.setattr('torch_geometric.backend.kernels', 'reference')
    with only_ordered() as recorder:
        out = scatter(torch.ones(shape), INDEX, dim=shape.index(6))
    assert out.view(-1).tolist() == [2, 1, 0, 3]
    assert len(recorder.named('scatter_add')) == 1
    assert recorder.named('sort') == []


@pytest.mark.parametrize('width', [1, 5])
def test_ordered_sum_without_the_kernels_that_mps_lacks(monkeypatch, width):
    for name in ['has_ordered_flat_scatter', 'has_embedding_bag']:
        monkeypatch.setattr(f'torch_geometric._ops.dispatch.devices.{name}',
                            lambda *_: False)
    src = torch.randn(6, width, requires_grad=True)
    with OperationRecorder(lambda op: op.is_atomic or 'bag' in op.name):
        out = softmax(src, INDEX)
        grad, = torch.autograd.grad(out[0].sum(), src)

    expected = src[INDEX == 3].softmax(dim=0)
    assert torch.allclose(out[INDEX == 3], expected)
    assert torch.allclose(grad, torch.autograd.grad(expected[0].sum(), src)[0])


@pytest.mark.parametrize('reduce', [*REDUCTIONS, 'softmax'])
@pytest.mark.parametrize('width', [1, 2])
def test_ordered_gradients_of_every_order(reduce, width):
    def function(src):
        if reduce == 'softmax':
            return softmax(src, INDEX)
        return scatter(src, INDEX, reduce=reduce)

    src = torch.randn(6, width, dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradcheck(function, src, check_batched_grad=True)
    assert torch.autograd.gradgradcheck(function, src)
    with only_ordered():
        loss = function(src).square().sum()
        grad, = torch.autograd.grad(loss, src, create_graph=True)
        grad.square().sum().backward()


def test_ordered_max_shares_ties_and_keeps_nan():
    src = torch.tensor([0, -1, 2, 2, float('nan'), 1], requires_grad=True)
    out = scatter(src, torch.tensor([0, 0, 1, 1, 2, 2]), reduce='max')
    assert out[:2].tolist() == [0, 2] and out[2].isnan()
    out[:2].sum().backward()
    assert src.grad[:4].tolist() == [1, 0, 0.5, 0.5]


@withDevice
@pytest.mark.parametrize('dtype', [torch.float16, torch.bfloat16])
@pytest.mark.parametrize('width', [1, 3])
def test_ordered_sums_are_float32(device, dtype, width):
    src = torch.ones(70_000, width, dtype=dtype, device=device)
    index = torch.zeros(70_000, dtype=torch.long, device=device)
    out = scatter(src, index, reduce='mean')
    assert out.dtype == dtype and out.tolist() == [[1] * width]


@pytest.mark.parametrize('reduce', REDUCTIONS)
@pytest.mark.parametrize('size', [0, 2])
@pytest.mark.parametrize('width', [1, 3])
def test_ordered_scatter_of_nothing(reduce, size, width):
    src = torch.empty(0, width, requires_grad=True)
    with only_ordered():
        out = scatter(src, INDEX[:0], 0, size, reduce)
        out.sum().backward()
    assert out.tolist() == [[float(reduce == 'mul')] * width] * size


@pytest.mark.parametrize('dtype', [torch.long, torch.complex64])
@pytest.mark.parametrize('index', [INDEX, Index(INDEX)])
def test_ordered_scatter_takes_other_types(dtype, index):
    with only_ordered():
        out = scatter(torch.ones(6, 2, dtype=dtype), index)
    assert type(out) is torch.Tensor and out.dtype == dtype
    assert out[:, 1].tolist() == [2, 1, 0, 3]


@pytest.mark.parametrize('reduce', REDUCTIONS)
@pytest.mark.parametrize('width', [1, 3])
@pytest.mark.parametrize('bad', [-1, 2])
def test_ordered_scatter_refuses_a_bad_index(reduce, width, bad):
    with pytest.raises(RuntimeError, match=f"index {bad} is out of bounds"):
        scatter(torch.ones(2, width), torch.tensor([bad, 1]), 0, 2, reduce)


def test_ordered_softmax_with_ptr():
    src = torch.randn(2, 5, requires_grad=True)
    with only_ordered():
        out = softmax(src.t(), ptr=torch.tensor([0, 2, 2, 5])).t()
        out[:, 0].sum().backward()
    assert torch.allclose(out[:, 2:], src[:, 2:].softmax(dim=1))


def test_plan_is_reused_but_never_stale():
    src, index = torch.ones(6, 2), INDEX.clone()
    with torch.inference_mode():
        scatter(src, index.clone(), reduce='max')
    with OperationRecorder() as recorder:
        scatter(src.requires_grad_(), index, reduce='max').sum().backward()
    assert recorder.named('sort') == []

    index.numpy()[0] = 2  # Leaves the tensor's version counter alone.
    assert scatter(src, index)[:, 0].tolist() == [2, 1, 1, 2]


def test_plan_cache_under_threads():
    def count(shift):
        index = (INDEX + shift) % 40
        return scatter(torch.ones(6, 2), index, 0,
                       40)[:, 0].long().equal(index.bincount(minlength=40))

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(count, range(200)))


def attend(src, index):
    return scatter(src * softmax(src, index, num_nodes=4), index, 0, 4)


needs_torchscript = pytest.mark.skipif(not hasattr(torch.jit, 'script'),
                                       reason='needs TorchScript')


class Attend(torch.nn.Module):
    def forward(self, src, index):
        return attend(src, index)


@pytest.mark.parametrize(
    'convert', [
        pytest.param(lambda args: torch.jit.script(attend),
                     marks=needs_torchscript),
        pytest.param(lambda args: torch.jit.trace(attend, args),
                     marks=needs_torchscript),
        lambda args: make_fx(attend)(*args),
        lambda args: torch.export.export(Attend(), args).module(),
        lambda args: torch.compile(attend, backend='aot_eager', fullgraph=True
                                   ),
        lambda args: lambda *a: checkpoint(attend, *a, use_reentrant=False),
    ], ids='script trace make_fx export compile checkpoint'.split())
def test_front_ends_bake_in_no_plan(convert):
    src = torch.randn(6, 2, requires_grad=True)
    out = convert((src, INDEX))(src, INDEX.flip(0))
    expected = attend(src, INDEX.flip(0))
    assert torch.allclose(out, expected)
    torch.testing.assert_close(torch.autograd.grad(out.sum(), src),
                               torch.autograd.grad(expected.sum(), src))


def test_symbolic_trace_bakes_in_no_plan():
    traced = torch.fx.symbolic_trace(lambda x, index: scatter(x, index, 0, 4))
    assert traced(torch.ones(6, 2), INDEX)[:, 0].tolist() == [2, 1, 0, 3]


def test_transforms_and_shape_inference():
    def function(src):
        return attend(src, INDEX)

    src = torch.randn(6, 2, requires_grad=True)
    jacobian = torch.autograd.functional.jacobian(function, src)
    torch.testing.assert_close(torch.func.jacrev(function)(src), jacobian)
    with forward_ad.dual_level():
        out = function(forward_ad.make_dual(src, torch.ones(6, 2)))
        torch.testing.assert_close(
            forward_ad.unpack_dual(out).tangent, jacobian.sum(dim=(2, 3)))

    assert attend(src.to('meta'), INDEX.to('meta')).shape == (4, 2)
    with FakeTensorMode(allow_non_fake_inputs=True):
        assert function(src).shape == (4, 2)


@withDevice
@pytest.mark.parametrize('width', [1, 4])
def test_sums_in_pieces_match_counts(monkeypatch, device, width):
    monkeypatch.setattr('torch_geometric._ops.dispatch.devices.keeps_gpu_busy',
                        lambda *_: True)
    # Hubs, empty groups, and groups that end on a cut.
    counts = torch.tensor([0, 64, 0, 0, 1, 63, 5000, 0, 3, 128, 0])
    index = torch.repeat_interleave(counts)[torch.randperm(counts.sum())]
    src = (index + 1.0).view(-1, 1).repeat(1, width).to(device)

    with only_ordered():
        out = scatter(src.requires_grad_(), index.to(device), dim_size=11)
        out.backward(out.detach())
    expected = (counts * torch.arange(1.0, 12)).view(-1, 1).expand(-1, width)
    assert out.cpu().equal(expected)
    assert src.grad.cpu().equal(expected[index])
