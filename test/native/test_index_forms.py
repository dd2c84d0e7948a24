"""Each built-in operation gives one result for each form of its index."""
import pytest
import torch

from torch_geometric import EdgeIndex, Index, backend, loader, nn, utils
from torch_geometric.data import Data, HeteroData
from torch_geometric.transforms import RootedRWSubgraph

N = 30


def graph(edge_index):
    return Data(x=torch.arange(N).view(-1, 1), edge_index=edge_index)


def by_budget(edge_index):
    data = HeteroData()
    data['v'].num_nodes, data['v', 'to', 'v'].edge_index = N, edge_index
    batch = next(iter(loader.HGTLoader(data, [4], 'v', batch_size=3)))
    return batch['v', 'v'].e_id


def first(batches):
    return next(iter(batches)).edge_index


ON_EDGES = {
    'nodes': lambda e: first(loader.NeighborLoader(graph(e), [2, 2])),
    'links': lambda e: first(loader.LinkNeighborLoader(graph(e), [2])),
    'budget': by_budget,
    'saint': lambda e: first(loader.GraphSAINTRandomWalkSampler(
        graph(e), 5, 2, log=False)),
    'saint edges': lambda e: first(loader.GraphSAINTEdgeSampler(
        graph(e), 5, log=False)),
    'shadow': lambda e: first(loader.ShaDowKHopSampler(graph(e), 2, 2)),
    'metis': lambda e: first(loader.ClusterLoader(loader.ClusterData(
        graph(e), 2, log=False))),
    'node2vec': lambda e: nn.Node2Vec(e, 2, 4, 2, p=2).pos_sample(
        torch.arange(N)),
    'path': lambda e: utils.dropout_path(e)[1],
    'rooted': lambda e: RootedRWSubgraph(2)(graph(e)).sub_edge_index,
    'graclus': nn.graclus,
    'triplets': lambda e: nn.models.dimenet.triplets(e, N)[-1],
}  # yapf: disable
ON_CLOUDS = {
    'knn': lambda pos, batch: nn.knn_graph(pos, 3, batch),
    'radius': lambda pos, batch: nn.radius_graph(pos, 0.5, batch),
    'fps': nn.fps,
    'nearest': lambda pos, batch: nn.nearest(pos + 0.1, pos, batch, batch),
    'voxels': lambda pos, batch: nn.voxel_grid(pos, 0.5, batch),
}
FORMS = {
    'int32': torch.Tensor.int,
    'strided': lambda index: index.repeat_interleave(2, -1)[..., ::2],
    'wrapped': lambda index: (Index, EdgeIndex)[index.dim() - 1](index),
}


@pytest.mark.parametrize('form', FORMS)
@pytest.mark.parametrize('name', [*ON_EDGES, *ON_CLOUDS])
def test_each_form_gives_the_result_of_plain_int64(monkeypatch, name, form):
    monkeypatch.setattr(backend, 'use_extensions', False)
    torch.manual_seed(0)
    edge_index = utils.to_undirected(torch.randint(N, (2, 90))).flip(1)
    pos, batch = torch.rand(N, 3), torch.arange(N) // 10

    def run(convert):
        torch.manual_seed(1)
        if name in ON_EDGES:
            return ON_EDGES[name](convert(edge_index)).tolist()
        return ON_CLOUDS[name](pos, convert(batch)).tolist()

    assert run(FORMS[form]) == run(torch.clone)
