import pytest
import torch

from torch_geometric import nn
from torch_geometric.corrections import set_corrected_results

EDGES = torch.tensor([[0, 1, 2, 3, 4], [1, 2, 0, 4, 3]])
BATCH = torch.tensor([0, 0, 0, 1, 1])


@pytest.mark.parametrize('block', ['plain', 'res+'])
def test_deep_gcn_standardises_each_graph(block):
    layer = nn.DeepGCNLayer(nn.SimpleConv(), nn.InstanceNorm(1), block=block)
    x, loops = torch.tensor([[0.0], [2], [10], [30]]), torch.arange(4)
    out = layer(x, loops.repeat(2, 1),
                batch=loops // 2) - x * (block == 'res+')
    assert out.view(-1).tolist() == pytest.approx([-1, 1, -1, 1], abs=1e-3)


withModel = pytest.mark.parametrize('cls', [nn.GIN, nn.EdgeCNN])


def on_one_type(model):
    link = ('v', 'to', 'v')
    hetero = nn.to_hetero(model, (['v'], [link]))

    def run(x, edges, batch):
        return hetero({'v': x}, {link: edges}, batch={'v': batch})['v']

    return run


def scripted(model):
    if not hasattr(torch.jit, 'script'):
        pytest.skip('needs TorchScript')
    return torch.jit.script(model)


@withModel
@pytest.mark.parametrize('convert', [lambda x: x, on_one_type, scripted])
def test_the_mlp_of_a_layer_normalises_each_graph(cls, convert):
    x = torch.randn(5, 4)
    model = convert(cls(4, 4, 2, norm='graph_norm', jk='last'))
    torch.testing.assert_close(
        model(x, EDGES, batch=BATCH)[:3],
        model(x[:3], EDGES[:, :3], batch=BATCH[:3]), atol=1e-4, rtol=1e-4)


@withModel
def test_it_compiles_to_one_graph(cls):
    model, x = cls(4, 4, 2, norm='graph_norm'), torch.randn(5, 4)
    compiled = torch.compile(model, backend='eager', fullgraph=True)
    torch.testing.assert_close(compiled(x, EDGES, batch=BATCH, batch_size=2),
                               model(x, EDGES, batch=BATCH))


@withModel
def test_weights_keep_the_formula_that_they_were_trained_with(cls):
    with set_corrected_results('stock'):
        old = cls(4, 4, 1, norm='graph_norm')
    model, x = cls(4, 4, 1, norm='graph_norm'), torch.randn(5, 4)
    with pytest.warns(UserWarning, match='mixes the graphs'):
        model.load_state_dict(old.state_dict())
    assert model(x, EDGES, batch=BATCH).equal(model(x, EDGES))


@pytest.mark.parametrize('model', [
    nn.GIN(4, 4, 2, norm='batch_norm'),
    nn.GIN(4, 4, 2, norm='layer_norm', norm_kwargs={'mode': 'node'}),
    nn.GCN(4, 4, 2, norm='graph_norm'),
    nn.DeepGCNLayer(nn.GCNConv(4, 4), torch.nn.LayerNorm(4)),
])
def test_other_configurations_have_no_new_key(model):
    assert not any('corrected' in key for key in model.state_dict())
