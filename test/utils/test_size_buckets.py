import pytest
import torch

from torch_geometric import nn
from torch_geometric.testing import withDevice
from torch_geometric.testing.recorder import OperationRecorder

C = 8
SIZES = [3, 0, 1, 150, 3, 17, 2] + [1] * 60


def polynormer():
    model = nn.models.Polynormer(C, C, C, local_layers=1)
    model._global = True
    return model


POOLS = {
    'set': lambda: nn.SetTransformerAggregation(C, 2, 2, heads=2),
    'gmt': lambda: nn.GraphMultisetTransformer(C, k=3, heads=2),
    'sort': lambda: nn.SortAggregation(k=4),
}
LAYERS = {
    **POOLS,
    'gps': lambda: nn.GPSConv(C, nn.GCNConv(C, C), heads=2),
    'performer': lambda: nn.GPSConv(C, None, heads=2, attn_type='performer'),
    'sgformer': lambda: nn.models.SGFormer(C, C, C),
    'polynormer': polynormer,
}


def call(layer, x, batch):
    if isinstance(layer, nn.Aggregation):
        return layer(x, batch)
    return layer(x, batch.new_empty(2, 0), batch)


def shuffled_sets(sizes=SIZES):
    torch.manual_seed(0)
    batch = torch.repeat_interleave(torch.tensor(sizes))
    return torch.randn(len(batch), C), batch[torch.randperm(len(batch))]


@withDevice
@pytest.mark.parametrize('name', LAYERS)
def test_a_graph_gets_the_same_alone_and_in_any_batch(device, name):
    x, batch = (tensor.to(device) for tensor in shuffled_sets())
    layer = LAYERS[name]().to(device).eval()
    x[batch == 6] = float('nan')
    out = call(layer, x.requires_grad_(), batch)

    for graph in [0, 2, 3, 5]:
        nodes = batch == graph
        own = out[graph:graph + 1] if name in POOLS else out[nodes]
        alone = call(layer, x[nodes], batch[nodes] * 0)
        torch.testing.assert_close(own, alone)
        grads = [
            torch.autograd.grad(value.sin().sum(), x, retain_graph=True)[0]
            for value in [own, alone]
        ]
        torch.testing.assert_close(grads[0][nodes], grads[1][nodes])


@pytest.mark.parametrize('name', LAYERS)
def test_memory_follows_the_real_sizes(name):
    def largest_tensor(sizes):
        x, batch = shuffled_sets(sizes)
        with OperationRecorder() as recorder:
            call(LAYERS[name](), x, batch.sort().values)
        return max(shape.numel() for op in recorder.operations
                   for _, shape in op.outputs)

    assert largest_tensor([300] + [1] * 300) <= 8 * largest_tensor([1] * 600)


@pytest.mark.parametrize('name', LAYERS)
def test_transforms_get_the_same_from_one_dense_batch(name):
    (x, batch), layer = shuffled_sets(), LAYERS[name]().double().eval()
    x = x.double().requires_grad_()

    def loss(x):
        return call(layer, x, batch).sin().sum()

    torch.testing.assert_close(
        torch.func.grad(loss)(x),
        torch.autograd.grad(loss(x), x)[0])


@withDevice
@pytest.mark.parametrize('name', LAYERS)
@pytest.mark.parametrize('dtype', [torch.float16, torch.bfloat16])
def test_autocast_stays_close(device, name, dtype):
    x, batch = (tensor.to(device) for tensor in shuffled_sets())
    layer = LAYERS[name]().to(device).eval()
    expected = call(layer, x.requires_grad_(), batch)
    with torch.autocast(device.type, dtype):
        out = call(layer, x, batch)
    error = (out - expected).norm() / expected.norm()
    assert error < 4 * torch.finfo(dtype).eps
    assert torch.autograd.grad(out.sum(), x)[0].isfinite().all()


@pytest.mark.parametrize('name', POOLS)
def test_max_num_elements_keeps_the_first_of_each_set(name):
    x, layer = torch.randn(7, C), POOLS[name]()
    index, kept = torch.tensor([1, 0, 1, 1, 0, 1, 2]), [0, 1, 2, 4, 6]
    expected = layer(x[kept], index[kept], dim_size=4)
    scripted = [torch.jit.script(layer)] if hasattr(torch.jit,
                                                    'script') else []
    for form in [layer, *scripted]:
        out = form(x, index, dim_size=4, max_num_elements=2)
        torch.testing.assert_close(out, expected)


def test_sort_pooling_keeps_values_that_dwarf_one():
    x = torch.tensor([[1.0, -1e9], [2.0, 5.0], [3.0, 0.0]])
    out = nn.SortAggregation(k=2)(x, torch.tensor([0, 0, 1]))
    assert out.tolist() == [[2, 5, 1, -1e9], [3, 0, 0, 0]]


def test_one_large_graph_is_split_by_its_queries(monkeypatch):
    layer, (x, batch) = LAYERS['gps']().eval(), shuffled_sets([30])
    expected, scores = call(layer, x, batch), []
    layer.attn.register_forward_pre_hook(
        lambda _, args: scores.append(2 * args[0].size(1) * args[1].size(1)))
    monkeypatch.setattr('torch_geometric.nn.attention._multihead.MAX_SCORES',
                        500)
    torch.testing.assert_close(call(layer, x, batch), expected)
    assert max(scores) <= 500


def test_integers_are_sorted_too():
    x, index = torch.tensor([[-4], [-7], [-2],
                             [-9]]), torch.tensor([0, 0, 0, 1])
    assert nn.SortAggregation(2)(x, index).tolist() == [[-2, -4], [-9, 0]]


def test_polynormer_takes_no_batch_as_one_graph():
    model = polynormer().eval()
    x, edge_index = torch.randn(4, C), torch.tensor([[0, 1], [1, 2]])
    expected = model(x, edge_index, torch.zeros(4, dtype=torch.long))
    torch.testing.assert_close(model(x, edge_index, None), expected)
