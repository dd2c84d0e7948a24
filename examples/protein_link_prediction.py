"""GraphSAGE with Set Transformer aggregation predicts protein interactions.

The edges are never sorted. `--data DIR` trains on the cerebellum network.
"""
import argparse

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from torch_geometric import seed_everything
from torch_geometric.nn import GraphSAGE, SetTransformerAggregation
from torch_geometric.utils import negative_sampling, to_undirected

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument('--data', help='real datasets: see docs/benchmarks.md')
parser.add_argument('--epochs', type=int, default=30)
args = parser.parse_args()

seed_everything(0)
device = 'cuda' if torch.cuda.is_available() else 'cpu'
if args.data:
    genes = np.loadtxt(f'{args.data}/PPI-tissue/cerebellum.edgelist', 'int64')
    edges = torch.tensor(genes).t().unique(return_inverse=True)[1]
else:  # 200 proteins in 10 complexes.
    edges = torch.randint(20, (2, 800)) * 10 + torch.randint(10, (800, ))
edges = to_undirected(edges).to(device)
num_nodes = int(edges.max()) + 1

# Each pair counts once, so no held-out link is seen from its other end.
links = edges[:, edges[0] < edges[1]]
links = links[:, torch.randperm(links.size(1))]
held_out, known = links.tensor_split([links.size(1) // 10], dim=1)
edge_index = torch.cat([known, known.flip(0)], dim=1)

aggr = SetTransformerAggregation(50, num_encoder_blocks=2,
                                 num_decoder_blocks=2, heads=2)
model = GraphSAGE(50, 50, num_layers=2, out_channels=5, aggr=aggr).to(device)
x = (0.1 * torch.randn(num_nodes, 50, device=device)).requires_grad_()
optimizer = torch.optim.Adam([{'params': model.parameters(), 'lr': 0.002},
                              {'params': [x], 'lr': 0.02}])  # yapf: disable


def scores(positives: Tensor, taken: Tensor) -> list[Tensor]:
    z = model(x, edge_index)
    negatives = negative_sampling(taken, num_nodes, positives.size(1))
    return [(z[i] * z[j]).sum(-1) for i, j in (positives, negatives)]


for _ in range(args.epochs):
    optimizer.zero_grad()
    real, fake = scores(known, edge_index)
    (F.softplus(-real).mean() + F.softplus(fake).mean()).backward()
    optimizer.step()

model.eval()
with torch.no_grad():
    real, fake = scores(held_out, edges)
auc = (real.view(-1, 1) > fake).float().mean()
print(f'ROC AUC on {len(real)} held-out links: {auc:.3f}')
assert auc > 0.7
