import os
import warnings

import numpy as np
import pytest
import torch

from torch_geometric import nn
from torch_geometric.data import Data, HeteroData, OnDiskGraph
from torch_geometric.loader import NeighborLoader
from torch_geometric.typing import WITH_TORCH_SPARSE, SparseTensor

DEGREES = dict(aggregators=['mean', 'max'], scalers=['amplification'],
               deg=torch.ones(5))
MODELS = {
    nn.GCN: [{}, dict(improved=True), dict(cached=True),
             dict(add_self_loops=False), dict(norm='layer_norm')],
    nn.GraphSAGE: [dict(jk=jk) for jk in ('last', 'cat', 'max', 'lstm')] + [
        dict(norm='batch_norm', act_first=True), dict(norm='graph_norm'),
        dict(act=torch.nn.ReLU(inplace=True), jk='cat', dropout=0.5)],
    nn.GIN: [dict(norm='batch_norm')],
    nn.GAT: [{}, dict(edge_dim=2, heads=2, v2=True)],
    nn.PNA: [dict(edge_dim=2, **DEGREES)],
    nn.EdgeCNN: [{}],
}  # yapf: disable


def graph(is_weighted=True):
    edge_index = torch.randint(29, (2, 150))
    edge_index[:, :2] = 4  # A loop that repeats.
    return Data(x=torch.randn(30, 3), edge_index=edge_index,
                edge_attr=torch.randn(150, 2),
                edge_weight=torch.rand(150) if is_weighted else None)


def assert_close(found, wanted):
    torch.testing.assert_close(found, wanted, atol=1e-5, rtol=1e-4)


@pytest.mark.parametrize('is_weighted', [False, True])
@pytest.mark.parametrize('cls, options', [(cls, options) for cls in MODELS
                                          for options in MODELS[cls]])
def test_it_equals_the_forward_pass(cls, options, is_weighted):
    data, model = graph(is_weighted), cls(3, 4, 3, 2, **options).eval()
    loader = NeighborLoader(data, [2], torch.arange(29, -1, -1), batch_size=7,
                            shuffle=True)
    found = model.inference(loader)
    edge_attr = data.edge_attr if 'edge_dim' in options else None
    assert_close(found,
                 model(data.x, data.edge_index, data.edge_weight, edge_attr))


@pytest.mark.skipif(not WITH_TORCH_SPARSE, reason='needs SparseTensor')
@pytest.mark.parametrize('cls', [nn.GCN, nn.GraphSAGE])
def test_a_weighted_matrix(cls):
    data, model = graph(), cls(3, 4, 2).eval()
    adj_t = SparseTensor.from_edge_index(data.edge_index, data.edge_weight,
                                         (30, 30))
    found = nn.layerwise_inference(model, Data(x=data.x, adj_t=adj_t), 7)
    assert_close(found, model(data.x, adj_t))


class Own(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.nodes, self.edges = nn.Linear(-1, 4), nn.Linear(-1, 4)
        self.first = nn.GATConv(4, 4, edge_dim=4, add_self_loops=False)
        self.second = nn.SAGEConv(4, 4)

    def forward(self, x, edge_index, edge_attr):
        x = self.nodes(x)
        h = self.first(x, edge_index, self.edges(edge_attr).relu())
        return self.second(h.relu() - x.mean(dim=0), edge_index) + h


def typed():
    data = HeteroData(a=dict(x=torch.randn(20, 3)),
                      b=dict(x=torch.randn(9, 5)))
    for source, target in ('ab', 'ba', 'aa'):
        data[source, 'to', target].edge_index = torch.randint(9, (2, 30))
        data[source, 'to', target].edge_attr = torch.randn(30, 2)
    return data


def test_a_model_of_ones_own():
    data, model = graph(), Own().eval()
    wanted = model(data.x, data.edge_index, data.edge_attr)
    assert_close(nn.layerwise_inference(model, data, 7), wanted)


@pytest.mark.parametrize('make, convert', [
    (lambda: nn.GraphSAGE(-1, 4, 3, jk='cat', norm='batch_norm'),
     nn.to_hetero),
    (lambda: nn.GAT((-1, -1), 4, 2, add_self_loops=False), nn.to_hetero),
    (Own, lambda *args: nn.to_hetero(*args, aggr='mean')),
])
def test_types_from_files_to_files(tmp_path, make, convert):
    data = typed()
    with warnings.catch_warnings():
        warnings.simplefilter('ignore')
        model = convert(make(), data.metadata()).eval()
    others = [data.edge_attr_dict] * (make is Own)
    wanted = model(data.x_dict, data.edge_index_dict, *others)
    stored = OnDiskGraph.from_data(tmp_path / 'graph', data)
    found = nn.layerwise_inference(model, stored, 4, tmp_path / 'out')
    assert_close(found, wanted)
    assert_close(torch.from_numpy(np.load(tmp_path / 'out' / 'b.npy')),
                 wanted['b'])
    assert sorted(os.listdir(tmp_path)) == ['graph', 'out']


def test_mapped_features_and_progress(tmp_path, capsys):
    data, model = graph(False), nn.GraphSAGE(3, 4, 2).eval()
    wanted = model(data.x, data.edge_index)
    np.save(tmp_path / 'x.npy', data.x.numpy())
    data.x = np.load(tmp_path / 'x.npy', mmap_mode='r')
    loader, state = NeighborLoader(data, [-1]), torch.get_rng_state()
    with torch.inference_mode():
        model.inference(loader, progress_bar=True, out=tmp_path / 'y.npy')
    assert_close(torch.from_numpy(np.load(tmp_path / 'y.npy')), wanted)
    assert '60/60' in capsys.readouterr().err
    assert torch.get_rng_state().equal(state)


@pytest.mark.parametrize('make', [
    lambda: nn.GIN(3, 4, 2, norm='graph_norm'),
    lambda: nn.GraphSAGE(3, 4, 2, flow='target_to_source'),
    lambda: nn.Sequential('x, edge_index', [
        (nn.SGConv(3, 4, K=2), 'x, edge_index -> x')]),
])  # yapf: disable
def test_what_would_differ_is_refused(make):
    with pytest.raises(ValueError, match='would not equal'):
        nn.layerwise_inference(make().eval(), graph())


def test_a_layer_of_a_subclass_keeps_the_order():
    class Sub(nn.GraphSAGE):
        def inference_per_layer(self, *args):
            return super().inference_per_layer(*args)

    data, model = graph(), Sub(3, 4, 2).eval()
    loader = NeighborLoader(data, [-1], batch_size=7, shuffle=True)
    assert_close(model.inference(loader), model(data.x, data.edge_index))
