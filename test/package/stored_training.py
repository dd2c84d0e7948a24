"""Trains for two epochs. `save` stores everything after the first, and
`resume` loads it in another release and must reach the same second epoch.
"""
import sys
import warnings
from pathlib import Path

import torch
import torch.nn.functional as F

import pyg_stable
from torch_geometric import nn, transforms
from torch_geometric.amp import GradScaler
from torch_geometric.corrections import set_corrected_results
from torch_geometric.data import Data, InMemoryDataset
from torch_geometric.loader import NeighborLoader

LINK = ('v', 'to', 'v')


class Graphs(InMemoryDataset):
    processed_file_names = ['data.pt']

    def __init__(self, root):
        super().__init__(str(root), transforms.RandomJitter(0.1),
                         transforms.AddRandomWalkPE(2), log=False)
        self.load(self.processed_paths[0])

    def process(self):
        assert sys.argv[1] == 'save', 'The stored data set was not found.'
        graphs = [
            Data(pos=torch.randn(n, 8),
                 edge_index=torch.randint(n, (2, 3 * n)), y=torch.randn(1))
            for n in range(5, 17)
        ]
        self.save([self.pre_transform(graph) for graph in graphs],
                  self.processed_paths[0])


class Dropping(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.conv = nn.SAGEConv(8, 8)

    def forward(self, x, edge_index):
        return F.dropout(self.conv(x, edge_index), 0.2, self.training)


class Model(torch.nn.Module):
    """With what pickles of release 0.1.0 name, and each kind of mode."""
    def __init__(self):
        super().__init__()
        with set_corrected_results(True):
            corrected = nn.SAGEConv(8, 8, 'lstm')
        self.convs = torch.nn.ModuleList([
            nn.GCNConv(8, 8, improved=True),
            nn.GATv2Conv(8, 4, 2),
            nn.TransformerConv(8, 8),
            nn.SAGEConv(8, 8, 'lstm'),
            corrected,
            nn.SAGEConv(8, 8, nn.SetTransformerAggregation(8)),
            nn.EGConv(8, 8, ['mean']),
        ])
        self.hetero = nn.to_hetero(Dropping(), (['v'], [LINK]))
        self.gps = nn.GPSConv(8, None, attn_type='performer', norm=None)
        self.pool = nn.TopKPooling(8)

    def forward(self, batch):
        x, edges = batch.pos, batch.edge_index
        x = sum(conv(x, edges) for conv in self.convs).tanh()
        x = self.hetero({'v': x}, {LINK: edges})['v']
        x = self.gps(x, edges, batch.batch)
        x, _, _, kept, *_ = self.pool(x, edges, batch=batch.batch)
        return nn.global_mean_pool(x, kept).mean(dim=1)


def epoch(model, optimizer, scaler, loader):
    seen = []
    for batch in loader:
        optimizer.zero_grad()
        loss = F.mse_loss(model(batch), batch.y)
        scaler.scale(loss).backward()
        scaler.step(optimizer)
        scaler.update()
        seen.append((batch.pos, batch.random_walk_pe))
    return {
        'exact': [seen, scaler.get_scale(),
                  torch.rand(3)],
        'rounded': [
            loss.detach(),
            dict(model.named_parameters()),
            model.eval()(batch).detach()
        ],
    }


def save(folder):
    pyg_stable.make_repeatable(0)
    model, scaler = Model(), GradScaler(growth_interval=2)
    optimizer = torch.optim.SGD(model.parameters(), 0.01, momentum=0.9)
    loader = pyg_stable.SeededLoader(Graphs(folder), 4, shuffle=True, seed=3)
    epoch(model, optimizer, scaler, loader)

    torch.save((model.train(), optimizer, scaler, loader),
               folder / 'objects.pt')
    torch.save((pyg_stable.get_random_state(), scaler.state_dict()),
               folder / 'states.pt')
    torch.save(epoch(model, optimizer, scaler, loader), folder / 'expected.pt')

    if pyg_stable.__version__ != '0.1.0':  # It has no sampler of its own.
        graph = Data(edge_index=torch.randint(9, (2, 40)), num_nodes=9)
        sampler = NeighborLoader(graph, [2], subgraph_type='induced')
        torch.save((sampler, sampled(sampler)), folder / 'sampler.pt')


def sampled(loader):
    torch.manual_seed(0)
    return [batch.e_id.tolist() for batch in loader]


def resume(folder):
    pyg_stable.make_repeatable(1)
    objects = torch.load(folder / 'objects.pt', weights_only=False)
    random_state, scaler_state = torch.load(folder / 'states.pt',
                                            weights_only=True)
    fresh = GradScaler()
    fresh.load_state_dict(scaler_state)
    assert fresh.state_dict() == objects[2].state_dict() == scaler_state
    assert Graphs(folder).get(7).pos.equal(objects[3].dataset.get(7).pos)

    pyg_stable.set_random_state(random_state)
    found = epoch(*objects)
    expected = torch.load(folder / 'expected.pt', weights_only=True)
    torch.testing.assert_close(found['exact'], expected['exact'], rtol=0,
                               atol=0)
    torch.testing.assert_close(found['rounded'], expected['rounded'])

    for path in folder.glob('sampler.pt'):
        sampler, batches = torch.load(path, weights_only=False)
        assert sampled(sampler) == batches


if __name__ == '__main__':
    warnings.simplefilter('ignore')
    globals()[sys.argv[1]](Path(sys.argv[2]))
