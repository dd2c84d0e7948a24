"""Whole jobs on generated data. Each returns the step that is timed."""
import os
import subprocess
import sys
from collections.abc import Callable, Iterable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from benchmark.sampling import skewed_edges
from torch_geometric import loader, nn, transforms, utils
from torch_geometric.data import Data, HeteroData, InMemoryDataset


def _training(model: Any, batches: Iterable, loss_of: Callable) -> Callable:
    optimizer = torch.optim.Adam(model.parameters())

    def epoch() -> None:
        for batch in batches:
            optimizer.zero_grad()
            loss_of(batch).backward()
            optimizer.step()

    return epoch


def _dataset(graphs: list) -> Any:
    out = InMemoryDataset()
    out._data, out.slices = out.collate(graphs)
    return out


def _of_seeds(out: Tensor, store: Any) -> Tensor:
    return F.cross_entropy(out[:store.batch_size], store.y[:store.batch_size])


def _mlp(*widths: int) -> Any:
    return nn.MLP(list(widths), act='silu', norm=None)


def words() -> Callable:
    x = (torch.rand(2700, 1400) < 0.013).float()
    y, edge_index = torch.randint(7,
                                  (2700, )), skewed_edges(2700, 2700, 10_500)
    model = nn.GraphSAGE(1400, 64, 2, 7, dropout=0.5)
    return _training(
        model, range(10),
        lambda _: F.cross_entropy(model(x, edge_index)[:140], y[:140]))


def sampled(is_trimmed: bool = False) -> Callable:
    size = 100_000
    data = Data(x=torch.randn(size, 100), y=torch.randint(47, (size, )),
                edge_index=skewed_edges(size, size, 20 * size))
    model = nn.GraphSAGE(100, 256, 3, 47, dropout=0.5)

    def loss_of(batch: Any) -> Tensor:
        hops = [None, None, None, None, batch.num_sampled_nodes,
                batch.num_sampled_edges] * is_trimmed  # yapf: disable
        return _of_seeds(model(batch.x, batch.edge_index, *hops), batch)

    return _training(
        model,
        loader.NeighborLoader(data, [15, 10, 5], torch.arange(128),
                              batch_size=128), loss_of)


def trimmed() -> Callable:
    return sampled(is_trimmed=True)


def typed(has_blocks: bool = False) -> Callable:
    sizes = dict(paper=25_000, author=40_000, topic=2000)
    data = HeteroData({
        k: dict(x=torch.randn(n, 128))
        for k, n in sizes.items()
    })
    data['paper'].y = torch.randint(349, (sizes['paper'], ))
    for kind, size in sizes.items():
        data[kind, 'to',
             'paper'].edge_index = skewed_edges(size, sizes['paper'], 220_000)
    data = transforms.ToUndirected()(data)
    convs = [
        nn.HeteroConv({k: nn.SAGEConv(width, 64)
                       for k in data.edge_types}) for width in (128, 64)
    ]
    head = nn.Linear(64, 349)

    def loss_of(batch: Any) -> Tensor:
        x, to_blocks = batch.x_dict, getattr(loader, 'to_blocks', None)
        blocks = to_blocks(batch) if has_blocks and to_blocks else [None] * 2
        for conv, block in zip(convs, blocks, strict=True):
            x = conv(x, batch.edge_index_dict) if block is None else conv(
                block.pair(x), block.edge_index)
            x = {kind: rows.relu() for kind, rows in x.items()}
        return _of_seeds(head(x['paper']), batch['paper'])

    return _training(
        torch.nn.ModuleList([*convs, head]),
        loader.NeighborLoader(data, [10, 10], ('paper', torch.arange(1024)),
                              batch_size=512), loss_of)


def typed_blocks() -> Callable:
    """A peer has no blocks, and runs the whole batch."""
    return typed(has_blocks=True)


def _molecules(count: int, width: int = 1) -> list:
    graphs = []
    for size in torch.randint(12, 35, (count, )).tolist():
        atom = torch.arange(1, size)
        parent = (atom - torch.randint(1, 4, atom.shape)).clamp(min=0)
        edge_index = utils.to_undirected(torch.stack([parent, atom]))
        graphs.append(
            Data(x=torch.randn(size, width), edge_index=edge_index,
                 edge_attr=torch.randn(edge_index.size(1),
                                       width), y=torch.randn(1)))
    return graphs


def _regression(convs: list, graphs: list, batch_size: int) -> Callable:
    def loss_of(batch: Any) -> Tensor:
        x = batch.x
        for conv in convs:
            x = conv(x, batch.edge_index, batch.edge_attr).relu()
        return F.l1_loss(nn.global_add_pool(x, batch.batch)[:, 0], batch.y)

    return _training(torch.nn.ModuleList(convs),
                     loader.DataLoader(_dataset(graphs), batch_size, True),
                     loss_of)


def gine() -> Callable:
    return _regression([nn.GINEConv(_mlp(64, 64, 64)) for _ in range(4)],
                       _molecules(640, 64), 32)


def pna() -> Callable:
    return _regression([
        nn.PNAConv(75, 75, ['mean', 'min', 'max', 'std'],
                   ['identity', 'amplification', 'attenuation'], torch.ones(5),
                   edge_dim=75, towers=5) for _ in range(2)
    ], _molecules(128, 75), 128)


class _EdgeNetwork(nn.MessagePassing):
    def __init__(self, width: int, extra: int) -> None:
        super().__init__()
        self.network = _mlp(2 * width + extra, width, width)

    def forward(self, x: Tensor, edge_index: Tensor, extra: Tensor) -> Tensor:
        return x + self.propagate(edge_index, x=x, extra=extra)

    def message(self, x_i: Tensor, x_j: Tensor, extra: Tensor) -> Tensor:
        return self.network(torch.cat([x_i, x_j, extra], dim=1))


def mesh() -> Callable:
    model = torch.nn.ModuleList(_EdgeNetwork(128, 128) for _ in range(4))
    edge_index, extra = torch.randint(2000,
                                      (2, 12_000)), torch.randn(12_000, 128)

    def loss_of(x: Tensor) -> Tensor:
        for layer in model:
            x = layer(x, edge_index, extra)
        return x.square().mean()

    return _training(model, torch.randn(2, 2000, 128), loss_of)


def forces() -> Callable:
    model = torch.nn.ModuleList(_EdgeNetwork(128, 1) for _ in range(3))
    atoms = torch.randn(336, 128)
    edge_index = torch.block_diag(*[1 - torch.eye(21)] * 16).nonzero().t()

    def loss_of(pos: Tensor) -> Tensor:
        pos, x = pos.detach().requires_grad_(), atoms
        distance = (pos[edge_index[0]] - pos[edge_index[1]]).norm(dim=1)
        for layer in model:
            x = layer(x, edge_index, distance.view(-1, 1))
        force, = torch.autograd.grad(x.mean(), pos, create_graph=True)
        return force.square().mean()

    return _training(model, torch.randn(2, 336, 3), loss_of)


def point_clouds() -> Callable:
    from torch_cluster import knn_graph

    model = torch.nn.ModuleList(
        nn.EdgeConv(nn.MLP(w)) for w in ([6, 64, 64, 64], [128, 128]))
    batch = torch.arange(4).repeat_interleave(1024)

    def loss_of(x: Tensor) -> Tensor:
        for conv in model:
            x = conv(x, knn_graph(x, 20, batch))
        return nn.global_max_pool(x, batch).square().mean()

    return _training(model, torch.randn(1, 4096, 3), loss_of)


def typed_batches() -> Callable:
    def graph() -> HeteroData:
        out = HeteroData({kind: dict(x=torch.randn(10, 16)) for kind in 'abc'})
        for source in 'abc':
            for target in 'abc':
                out[source, 'to',
                    target].edge_index = torch.randint(10, (2, 20))
        return out

    batches = loader.DataLoader(_dataset([graph() for _ in range(640)]), 32,
                                shuffle=True)
    return lambda: sum(1 for _ in batches)


def undirected() -> Callable:
    edge_index = skewed_edges(500_000, 500_000, 3_000_000)
    return lambda: utils.to_undirected(edge_index)


def subgraphs() -> Callable:
    edge_index = torch.randint(200_000, (2, 2_000_000))
    return lambda: [
        utils.k_hop_subgraph(link, 2, edge_index, True, 200_000)
        for link in edge_index[:, :25].t()
    ]


def encodings() -> Callable:
    graphs, add = _molecules(500), transforms.AddRandomWalkPE(20)
    return lambda: list(map(add, graphs))


def importing() -> Callable:
    """It includes the start of Python and of PyTorch."""
    return lambda: subprocess.run(
        [sys.executable, '-c', 'import torch_geometric'], check=True, env=os.
        environ | {'OMP_NUM_THREADS': str(torch.get_num_threads())})
