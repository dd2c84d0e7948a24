"""One small model for each default correction that changes a prediction.

As a script, it saves what each one predicts.
"""
import sys
import warnings

import torch
import torch.nn.functional as F

from torch_geometric import nn, transforms
from torch_geometric.data import Data
from torch_geometric.nn.models import tgn
from torch_geometric.utils import to_dense_batch

SEED = torch.Generator().manual_seed(0)
X = torch.randn(7, 4, generator=SEED)
BATCH = torch.tensor([0, 0, 0, 1, 1, 1, 1])
EDGES = torch.tensor([[0, 1, 1, 2, 3, 4, 5, 3], [1, 0, 2, 2, 4, 3, 3, 5]])
WEIGHTS = torch.rand(8, generator=SEED) + 0.5
MATRIX = torch.sparse_coo_tensor(EDGES, WEIGHTS, (7, 7)).coalesce()
TYPES = [('v', 'to', 'v'), ('v', 'from', 'v')]
METADATA = (['v'], TYPES)
TIED = torch.ones(60, 1) * torch.randint(3, (60, 1), generator=SEED)
RING = torch.stack([torch.arange(60), torch.arange(60).roll(1)])


class Dropping(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.conv = nn.SimpleConv()

    def forward(self, x, edge_index):
        return F.dropout(self.conv(x, edge_index), 1.0, self.training)


class Events(nn.TGNMemory):
    def __init__(self):
        super().__init__(7, 4, 3, 2, tgn.IdentityMessage(4, 3, 2),
                         tgn.MeanAggregator())

    def forward(self, x, edge_index):
        self.reset_state()
        for t, (src, dst) in enumerate(edge_index.t().unsqueeze(2)):
            self.update_state(src, dst, torch.tensor([t]), x[src])
        return self.memory.clone()


# How each is built, and its arguments.
CHANGES = {
    'improved': (lambda: nn.GCNConv(4, 4, improved=True), (X, EDGES)),
    'loops in GCNConv': (lambda: nn.GCNConv(4, 4), (X, MATRIX)),
    'loops in SGConv': (lambda: nn.SGConv(4, 4), (X, MATRIX)),
    'loops in SSGConv': (lambda: nn.SSGConv(4, 4, 0.1), (X, MATRIX)),
    'loops in APPNP': (lambda: nn.APPNP(2, 0.1), (X, MATRIX)),
    'loops in MixHopConv': (lambda: nn.MixHopConv(4, 4), (X, MATRIX)),
    'loops in GCN': (lambda: nn.GCN(4, 4, 2), (X, MATRIX)),
    'loops in GCNNorm': (transforms.GCNNorm, (Data(adj_t=MATRIX), )),
    'hyperedge weights':
    (lambda: nn.HypergraphConv(4, 4), (X, EDGES, WEIGHTS)),
    'order of types': (lambda: nn.HGTConv(4, 4, METADATA), ({
        'v': X
    }, {
        TYPES[1]:
        EDGES,
        TYPES[0]:
        EDGES.flip(0)
    })),
    'isolated nodes': (lambda: nn.EGConv(4, 8, ['mean']), (X, EDGES)),
    'scalar values': (lambda: nn.GATConv(4, 4, edge_dim=1), (X, MATRIX)),
    'empty set': (lambda: nn.SetTransformerAggregation(4), (X, 2 * BATCH)),
    'empty multiset':
    (lambda: nn.GraphMultisetTransformer(4, 2), (X, 2 * BATCH)),
    'Performer':
    (lambda: nn.GPSConv(4, None, attn_type='performer'), (X, EDGES, BATCH)),
    'SGFormer': (lambda: nn.models.SGFormer(4, 4, 4), (X, EDGES, BATCH)),
    'Polynormer': (lambda: nn.attention.PolynormerAttention(4, 2, 2),
                   to_dense_batch(X, BATCH)),
    'equilibrium': (lambda: nn.EquilibriumAggregation(4, 4, [4]), (X, BATCH)),
    'eigenvalue':
    (lambda: nn.ChebConv(4, 4, 2, None), (X, EDGES, WEIGHTS, BATCH)),
    'softmax of edges':
    (lambda: nn.ClusterPooling(4, 'log_softmax', threshold=-1.7), (X, EDGES,
                                                                   BATCH)),
    'nearest rank': (lambda: nn.QuantileAggregation(0.5, 'nearest'), (X,
                                                                      BATCH)),
    'large values': (lambda: nn.SortAggregation(4), (X * 1e9, BATCH)),
    'tied nodes': (lambda: nn.TopKPooling(1), (TIED, RING)),
    'tied edges': (lambda: nn.EdgePooling(1), (TIED, RING, RING[0] * 0)),
    'dropout': (lambda: nn.to_hetero(Dropping(), METADATA), ({
        'v': X
    }, dict.fromkeys(TYPES, EDGES))),
    'old messages': (Events, (X, EDGES)),
    'random walks': (lambda: transforms.AddRandomWalkPE(3),
                     (Data(X, EDGES, edge_weight=WEIGHTS), )),
}


def build(name):
    torch.manual_seed(0)
    model = CHANGES[name][0]()
    if isinstance(model, torch.nn.Module):
        model.eval()  # Stock's `TGNMemory` returns nothing.
    return model


def predict(name, model):
    out = model(*CHANGES[name][1])
    if isinstance(out, Data):
        out = out.random_walk_pe if 'x' in out else out.adj_t[0].to_dense()
    if isinstance(out,
                  tuple):  # Pooling: the rows, and the edges between them.
        out = torch.cat([out[0].flatten(), out[1].flatten()])
    return (out['v'] if isinstance(out, dict) else out).detach()


if __name__ == '__main__':
    warnings.simplefilter('ignore')
    models = {name: build(name) for name in CHANGES}
    torch.save({
        name: predict(name, model)
        for name, model in models.items()
    }, sys.argv[1])
