"""A GPS-Performer classifies graphs as well in float16 as in float32.

`--data DIR` trains on PROTEINS.
"""
import argparse
import shutil
import tempfile

import torch
import torch.nn.functional as F
from torch import Tensor

from torch_geometric import seed_everything
from torch_geometric.amp import GradScaler
from torch_geometric.data import Data
from torch_geometric.datasets import TUDataset
from torch_geometric.loader import DataLoader
from torch_geometric.nn import GCNConv, GPSConv, global_mean_pool

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument('--data', help='real datasets: see docs/benchmarks.md')
parser.add_argument('--epochs', type=int, default=8)
parser.add_argument('--seeds', type=int, default=3)
args = parser.parse_args()

seed_everything(0)
device = 'cuda' if torch.cuda.is_available() else 'cpu'
if args.data:
    with tempfile.TemporaryDirectory() as root:  # PyG writes beside the files.
        shutil.copytree(f'{args.data}/TU/PROTEINS/raw', f'{root}/PROTEINS/raw')
        graphs = list(TUDataset(root, 'PROTEINS'))
else:  # Chains, whose features hint at their class.
    graphs = [
        Data(x=torch.randn(n, 3) + 2 * (n % 2), y=torch.tensor([n % 2]),
             edge_index=torch.arange(n).unfold(0, 2, 1).t())
        for n in torch.randint(5, 20, (40, )).tolist()
    ]  # yapf: disable


class GPS(torch.nn.Module):
    def __init__(self, channels: int = 32) -> None:
        super().__init__()
        self.embed = torch.nn.Linear(3, channels)
        self.convs = torch.nn.ModuleList(
            GPSConv(channels, GCNConv(channels, channels), heads=2,
                    attn_type='performer', attn_kwargs={'head_channels': 16})
            for _ in range(2))
        self.head = torch.nn.Linear(channels, 2)

    def forward(self, data: Data) -> Tensor:
        x = self.embed(data.x)
        for conv in self.convs:
            x = conv(x, data.edge_index, data.batch)
        return self.head(global_mean_pool(x, data.batch))


def accuracy(seed: int, half: bool) -> float:
    seed_everything(seed)
    shuffled = [graphs[i].to(device) for i in torch.randperm(len(graphs))]
    test, train = shuffled[:len(graphs) // 5], shuffled[len(graphs) // 5:]
    model, scaler = GPS().to(device), GradScaler(enabled=half)
    optimizer = torch.optim.Adam(model.parameters(), lr=0.003)
    autocast = torch.autocast(device, torch.float16, enabled=half)

    for _ in range(args.epochs):
        for data in DataLoader(train, batch_size=64, shuffle=True):
            optimizer.zero_grad()
            with autocast:
                loss = F.cross_entropy(model(data), data.y)
            scaler.scale(loss).backward()
            scaler.step(optimizer)
            scaler.update()

    data = next(iter(DataLoader(test, batch_size=len(test))))
    with torch.no_grad(), autocast:
        return float((model.eval()(data).argmax(1) == data.y).float().mean())


full, half = (torch.tensor([accuracy(s, half) for s in range(args.seeds)])
              for half in (False, True))
for name, values in (('float32', full), ('float16', half)):
    print(f'{name}: {values.mean():.1%} on average, from',
          ', '.join(f'{value:.1%}' for value in values))
assert half.mean() > max(float(full.mean()) - 0.03, 0.62)
