import pytest
import torch

from torch_geometric.nn import aggr as aggrs
from torch_geometric.testing import withDevice


@pytest.fixture(params=['set_transformer', 'layer_norm', 'gmt'])
def aggr(request):
    torch.manual_seed(0)
    if request.param == 'gmt':
        return aggrs.GraphMultisetTransformer(4, k=2, heads=2)
    return aggrs.SetTransformerAggregation(
        4, heads=2, layer_norm=request.param == 'layer_norm')


@withDevice
@pytest.mark.parametrize('training', [False, True])
@pytest.mark.parametrize('index, dim_size', [([1, 1, 3], 5), ([], 2), ([], 0)])
def test_empty_sets_give_zeros(device, aggr, training, index, dim_size):
    aggr = aggr.to(device).train(training)
    x = torch.randn(len(index), 4, device=device, requires_grad=True)
    out = aggr(x, torch.tensor(index, dtype=torch.long, device=device),
               dim_size=dim_size)

    assert out.shape == (dim_size, 4)
    assert out.ne(0).any(dim=1).tolist() == [
        group in index for group in range(dim_size)
    ]
    if index:
        torch.testing.assert_close(out[1:2], aggr(x[:2]))

    out.square().sum().backward()
    assert all(p.grad.isfinite().all() for p in [x, *aggr.parameters()])


@withDevice
@pytest.mark.parametrize('training', [False, True])
@pytest.mark.parametrize('bad', [float('nan'), float('inf')])
def test_bad_input_shows_in_its_own_set(device, aggr, training, bad):
    x = torch.randn(4, 4, device=device)
    x[0, 1] = bad
    index = torch.tensor([0, 0, 2, 2], device=device)
    with torch.no_grad():
        out = aggr.to(device).train(training)(x, index)
    assert out[0].isnan().all() and out[1:].isfinite().all()


@pytest.mark.skipif(not hasattr(torch.jit, 'script'),
                    reason='needs TorchScript')
def test_empty_sets_when_scripted(aggr):
    x, index = torch.randn(2, 4), torch.tensor([1, 1])
    out = torch.jit.script(aggr)(x, index, dim_size=2)
    assert out[0].tolist() == [0] * 4
    torch.testing.assert_close(out[1:], aggr(x))
