"""Trains as users scale out, and prints the weights' digest and the losses.

Usage: python scaled_training.py ddp|sampled|lightning DEVICE FOLDER
"""
import hashlib
import json
import os
import sys

import torch
import torch.distributed as dist
import torch.nn.functional as F
from torch.nn.parallel import DistributedDataParallel
from torch.utils.data import DistributedSampler

import pyg_stable
from torch_geometric import backend, nn
from torch_geometric.data import Data
from torch_geometric.loader import NeighborLoader

EPOCHS = 6


def graphs():
    random = torch.Generator().manual_seed(0)
    for i in range(32):
        size, label = 10 + i, i % 2
        yield Data(
            x=torch.randn(size, 8, generator=random) + label,
            edge_index=torch.randint(size, (2, 4 * size),
                                     generator=random), y=label)


class Net(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.convs = torch.nn.ModuleList([
            nn.GCNConv(8, 16),
            nn.GATConv(16, 4, heads=4, dropout=0.1),
            nn.SAGEConv(16, 16, aggr='max'),
        ])
        self.pool = nn.SetTransformerAggregation(16)
        self.head = torch.nn.Linear(16, 2)

    def forward(self, batch):
        x = batch.x
        for conv in self.convs:
            x = conv(x, batch.edge_index).relu()
        return F.cross_entropy(self.head(self.pool(x, batch.batch)), batch.y)


def summary(model, losses, **more):
    weights = torch.nn.utils.parameters_to_vector(model.parameters())
    digest = hashlib.sha256(weights.detach().cpu().numpy().tobytes())
    return dict(weights=digest.hexdigest(), losses=losses, **more)


def train_rank(rank, device):
    data = list(graphs())
    # Rank 1 starts from other weights, which DDP has to replace.
    pyg_stable.make_repeatable(rank)
    model = DistributedDataParallel(Net().to(device))
    optimizer = torch.optim.Adam(model.parameters(), 0.003)
    loader = pyg_stable.SeededLoader(data, 8, sampler=DistributedSampler(data))
    losses = []
    for _ in range(EPOCHS):
        for batch in loader:
            optimizer.zero_grad()
            loss = model(batch.to(device))
            loss.backward()
            optimizer.step()
            losses.append(loss.item())
    return summary(model, losses)


def train_rank_on_samples(rank, device):
    backend.use_extensions = False
    pyg_stable.make_repeatable(0)
    y = torch.arange(200) % 2
    data = Data(x=torch.randn(200, 8) + y.view(-1, 1), y=y,
                edge_index=torch.randint(200, (2, 2000)))
    model = DistributedDataParallel(nn.GraphSAGE(8, 8, 2, 2).to(device))
    optimizer = torch.optim.Adam(model.parameters(), 0.02)
    loader = NeighborLoader(data, [4, 3], torch.arange(200).chunk(2)[rank],
                            batch_size=25, shuffle=True)
    losses = []
    for _ in range(EPOCHS):
        for batch in loader:
            optimizer.zero_grad()
            batch = batch.to(device)
            out = model(batch.x, batch.edge_index)[:batch.batch_size]
            loss = F.cross_entropy(out, batch.y[:batch.batch_size])
            loss.backward()
            optimizer.step()
            losses.append(loss.item())
    return summary(model, losses)


def ddp_rank(rank, train, device, folder):
    os.environ['GLOO_SOCKET_IFNAME'] = 'lo'
    dist.init_process_group('gloo', f'file://{folder}/store', rank=rank,
                            world_size=2)
    # The model must die before the group. As its last owner, DDP would hold
    # the GIL while it joins gloo's threads, which may be waiting for it.
    results = [None, None]
    dist.all_gather_object(results, train(rank, device))
    if rank == 0:
        print(json.dumps(results), flush=True)
    dist.destroy_process_group()


def ddp(device, folder, train=train_rank):
    torch.multiprocessing.start_processes(
        ddp_rank, (train, device, folder), nprocs=2,
        start_method='fork' if device == 'cpu' else 'spawn')


def sampled(device, folder):
    ddp(device, folder, train_rank_on_samples)


def lightning(device, folder):
    import lightning as L

    from torch_geometric.data.lightning import LightningDataset

    class Model(L.LightningModule):
        def __init__(self):
            super().__init__()
            self.net, self.losses, self.types = Net(), [], set()
            self.net.head.register_forward_hook(
                lambda _, __, out: self.types.add(str(out.dtype)))

        def training_step(self, batch, _):
            loss = self.net(batch)
            self.losses.append(loss.item())
            return loss

        def configure_optimizers(self):
            return torch.optim.Adam(self.parameters(), 0.003)

    pyg_stable.make_repeatable(0)
    model = Model()
    trainer = L.Trainer(
        accelerator=device, devices=1, max_epochs=EPOCHS, deterministic=True,
        precision='bf16-mixed' if device == 'cpu' else '16-mixed',
        barebones=True, default_root_dir=folder)
    trainer.fit(model, LightningDataset(list(graphs()), batch_size=8))
    print(json.dumps([summary(model, model.losses, types=list(model.types))]))


if __name__ == '__main__':
    engines = {'ddp': ddp, 'sampled': sampled, 'lightning': lightning}
    engines[sys.argv[1]](*sys.argv[2:])
