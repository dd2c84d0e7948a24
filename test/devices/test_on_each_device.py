"""What the other tests show on the CPU alone, against a plain computation."""
import copy

import pytest
import torch

from torch_geometric import _ops, backend, corrections, nn
from torch_geometric._ops import heuristics
from torch_geometric.data import Batch, Data
from torch_geometric.loader import NeighborLoader
from torch_geometric.testing import withCUDA
from torch_geometric.utils import scatter


class Own(nn.MessagePassing):
    def forward(self, x, edge_index):
        return self.propagate(edge_index, x=x, norm=x[edge_index[0], 0])

    def message(self, x_j, norm):
        return norm.view(-1, 1) * x_j


def graph(device, nodes=50, edges=600):
    torch.manual_seed(0)
    return Data(x=torch.randn(nodes, 32), pos=torch.rand(nodes, 3),
                edge_index=torch.randint(nodes, (2, edges)),
                edge_attr=torch.rand(edges, 40)).to(device)


def step(layer, x, *rest):
    x = x.detach().requires_grad_()
    out = layer(x, *rest).mul_(2)  # A fused result can be edited too.
    return out.cpu().double(), torch.autograd.grad(out.sin().sum(),
                                                   x)[0].cpu().double()


@withCUDA
@pytest.mark.parametrize('is_compiled', [False, True])
@pytest.mark.parametrize('make, width', [
    (Own, 0),
    (lambda: nn.SAGEConv(32, 8, ['max', 'min']), 0),
    (lambda: nn.TransformerConv(32, 4, heads=2, edge_dim=40), 40),
    (lambda: nn.DirGNNConv(nn.SAGEConv(32, 8, ['max', 'mean'])), 0),
    (lambda: nn.SplineConv(32, 4, dim=2, kernel_size=3), 2),
])
def test_ordered_layers(monkeypatch, device, is_compiled, make, width):
    data, layer = graph('cpu'), make()
    given = [data.x, data.edge_index,
             data.edge_attr[:, :width]][:2 + bool(width)]
    with monkeypatch.context() as patch:
        patch.setattr(backend, 'use_fused_message_passing', False)
        wanted = step(
            copy.deepcopy(layer).double(),
            *(x.double() if x.is_floating_point() else x for x in given))

    layer = layer.to(device)
    layer = torch.compile(layer, backend='aot_eager') if is_compiled else layer
    monkeypatch.setenv('CUBLAS_WORKSPACE_CONFIG', ':4096:8')
    torch.use_deterministic_algorithms(True)
    try:
        found = step(layer, *(x.to(device) for x in given))
    finally:
        torch.use_deterministic_algorithms(False)
    torch.testing.assert_close(found, wanted, rtol=1e-3, atol=1e-3)


@withCUDA
def test_a_large_graph_is_fused_by_default(monkeypatch, device):
    monkeypatch.setattr(heuristics, 'MIN_ELEMENTS_ON_CUDA', 2**17)
    monkeypatch.setattr(heuristics, 'MIN_EDGES_ON_CUDA', 2**8)
    for edges, path in (100, 'plain'), (20_000, 'fused'):
        data, notes = graph(device, edges=edges), []
        with _ops.listen(notes.append):
            nn.SimpleConv()(data.x, data.edge_index)
        assert [n.taken for n in notes if n.step == 'message'] == [path]


@withCUDA
def test_a_large_sum_in_half_precision(device):
    rows = torch.full((2**18 + 32, 64), 2**-6, dtype=torch.half, device=device)
    index = torch.arange(len(rows), device=device) % 2
    assert (scatter(rows, index) == torch.tensor(2048.25).half()).all()


@withCUDA
def test_graphs_that_are_on_the_device(device):
    data = graph(device)
    batch = Batch.from_data_list([data, data])
    assert batch.edge_index[:, 600:].equal(data.edge_index + 50)
    sample = next(iter(NeighborLoader(data, [3], batch_size=5)))
    assert sample.x.equal(data.x[sample.n_id])
    assert sample.n_id.to(device)[sample.edge_index].equal(
        data.edge_index[:, sample.e_id])


@withCUDA
def test_points_and_clusters(device):
    data = graph(device)
    distances = torch.cdist(data.pos.double(), data.pos.double())
    assert nn.knn(data.pos, data.pos,
                  3)[1].view(-1, 3).equal(distances.argsort()[:, :3])
    assert nn.radius(data.pos, data.pos, 0.2).size(1) == (distances
                                                          < 0.2).sum()
    assert nn.fps(data.pos, ratio=0.04, random_start=False).tolist() == [
        0, int(distances[0].argmax())
    ]  # yapf: disable
    cells = (data.pos * 2).long().cpu() @ torch.tensor([1, 2, 4])
    assert nn.voxel_grid(data.pos, 0.5, start=0.0, end=0.99).cpu().equal(cells)
    assert nn.graclus(data.edge_index).bincount().max() == 2


@withCUDA
def test_the_mode_stock(device):
    x, edges = torch.ones(2, 1), torch.tensor([[0], [1]])

    def second_node(mode):
        with corrections.set_corrected_results(mode):
            conv = nn.GCNConv(1, 1, improved=True, bias=False).to(device)
            conv.lin.weight.data.fill_(1)
            return conv(x.to(device), edges.to(device))[1].item()

    assert second_node('stock') == pytest.approx(1 / 2 + 2**-0.5)
    assert second_node(None) == pytest.approx(2 / 3 + 6**-0.5)
