import torch
import torch.nn.functional as F
from torch import Tensor
from torch.nn import Linear, Module, ModuleList

import torch_geometric.backend
from pyg_stable.demo import graphs
from pyg_stable.demo.probes.common import DEVICE, fit_nodes, update
from torch_geometric import nn
from torch_geometric.data import Batch, Data
from torch_geometric.loader import LinkNeighborLoader


def _predict_links(num_workers: int) -> tuple[Tensor, float]:
    """Returns the weights, and the ROC AUC on links that were held out."""
    torch.manual_seed(0)
    data = graphs.citations()
    links = data.edge_index[:, data.edge_index[0] < data.edge_index[1]]
    links = links[:, torch.randperm(links.size(1))]
    held_out, known = links.tensor_split([links.size(1) // 10], dim=1)
    data = Data(data.x, torch.cat([known, known.flip(0)], dim=1))
    loader = LinkNeighborLoader(data, [5], known, neg_sampling='binary',
                                batch_size=256, shuffle=True,
                                num_workers=num_workers)

    embed = Linear(data.num_features, 32)
    conv = nn.SAGEConv(32, 32, nn.SetTransformerAggregation(32, heads=2))
    model = ModuleList([embed, conv]).to(DEVICE)

    def score(graph: Data, pairs: Tensor) -> Tensor:
        z = conv(embed(graph.x.to(DEVICE)), graph.edge_index.to(DEVICE))
        return 5 * F.cosine_similarity(z[pairs[0]], z[pairs[1]])

    optimizer = torch.optim.Adam(model.parameters(), lr=0.003)
    for _ in range(3):
        for batch in loader:
            optimizer.zero_grad()
            update(
                F.binary_cross_entropy_with_logits(
                    score(batch, batch.edge_label_index),
                    batch.edge_label.to(DEVICE)), optimizer)

    with torch.no_grad():
        real = score(data, held_out)
        fake = score(data, torch.randint(data.num_nodes, held_out.shape))
        weights = torch.nn.utils.parameters_to_vector(model.parameters())
    return weights, float((real.view(-1, 1) > fake).float().mean())


def sampled_links() -> tuple[int, float]:
    torch.use_deterministic_algorithms(True)
    (first, auc), (second, _) = _predict_links(0), _predict_links(2)
    differs = first.view(torch.int32) != second.view(torch.int32)
    return int(differs.sum()), auc


class _PointNet(Module):
    def __init__(self) -> None:
        super().__init__()
        self.local = nn.PointNetConv(nn.MLP([3, 16, 16], norm=None),
                                     add_self_loops=False)
        self.dynamic = nn.DynamicEdgeConv(nn.MLP([32, 32], norm=None), k=4)
        self.head = Linear(32, 3)

    def forward(self, pos: Tensor, batch: Tensor) -> Tensor:
        kept = nn.fps(pos, batch, ratio=0.25)
        pairs = nn.radius(pos, pos[kept], 0.7, batch, batch[kept], 64)
        x = self.local(None, (pos, pos[kept]), pairs.flip(0)).relu()
        x = self.dynamic(x, batch[kept]).relu()
        return self.head(nn.global_mean_pool(x, batch[kept]))


def _shapes(count: int) -> Batch:
    """Spheres, discs and rods, each turned at random."""
    clouds = []
    for i in range(count):
        pos = F.normalize(torch.randn(64, 3))
        pos[:, :i % 3] *= 0.05
        turn = torch.linalg.qr(torch.randn(3, 3)).Q
        clouds.append(Data(pos=pos @ turn, y=i % 3))
    return Batch.from_data_list(clouds).to(DEVICE)


def point_clouds(steps: int = 60) -> float:
    torch_geometric.backend.use_extensions = False
    model = _PointNet().to(DEVICE)
    optimizer = torch.optim.Adam(model.parameters(), lr=0.02)
    for _ in range(steps):
        optimizer.zero_grad()
        data = _shapes(24)
        update(F.cross_entropy(model(data.pos, data.batch), data.y), optimizer)
    data = _shapes(150)
    guess = model(data.pos, data.batch).argmax(dim=1)
    return float((guess == data.y).float().mean())


class _ResearchModel(Module):
    """Written as much public code is, on the extensions themselves."""
    def __init__(self, inputs: int, classes: int) -> None:
        super().__init__()
        self.embed, self.head = Linear(inputs, 16), Linear(16, classes)

    def forward(self, x: Tensor, edge_index: Tensor) -> Tensor:
        from torch_scatter import scatter_mean
        from torch_sparse import SparseTensor, matmul

        adj = SparseTensor.from_edge_index(edge_index, None, (len(x), len(x)))
        x = matmul(adj.to_symmetric().set_diag(), self.embed(x), 'mean').relu()
        return self.head(
            x +
            scatter_mean(x[edge_index[0]], edge_index[1], 0, dim_size=len(x)))


def research_code() -> float:
    data = graphs.citations().to(DEVICE)
    model = _ResearchModel(data.num_features, int(data.y.max()) + 1)
    return fit_nodes(model.to(DEVICE), data, 40)
