"""The models whose weights say which formula they were trained with.

`save` stores them in one release, and `check` opens them in another.
"""
import copy
import sys
import warnings
from pathlib import Path

import lightning
import safetensors.torch
import torch
import torch.distributed as dist
import torch.distributed.checkpoint as dcp
from torch.distributed.checkpoint.format_utils import dcp_to_torch_save
from torch.distributed.checkpoint.state_dict import get_model_state_dict
from torch.nn.parallel import DistributedDataParallel

from torch_geometric import nn

SEED = torch.Generator().manual_seed(0)
X = torch.randn(12, 4, generator=SEED) + torch.arange(12).view(-1, 1) // 5
BATCH = torch.tensor([0] * 5 + [1] * 7)
EDGES = torch.tensor([[0, 1, 2, 3, 4, 6, 7, 8, 9, 10, 11, 5, 6],
                      [1, 2, 2, 2, 3, 5, 5, 5, 5, 6, 7, 11, 11]])


class Takes(torch.nn.Module):
    def forward(self, x, edge_index, batch):
        return x


class Model(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.sets = torch.nn.ModuleList([
            nn.LSTMAggregation(4, 4),
            nn.GRUAggregation(4, 4),
            nn.LCMAggregation(4, 4),
            nn.PatchTransformerAggregation(4, 4, 2, 4),
        ])
        self.graphs = torch.nn.ModuleList([
            nn.GCN(4, 4, 2, norm='pair_norm'),
            nn.GPSConv(4, None, norm='pair_norm'),
            nn.GIN(4, 4, 2, norm='graph_norm'),
            nn.EdgeCNN(4, 4, 2, norm='instance_norm'),
            nn.DeepGCNLayer(Takes(), nn.GraphNorm(4)),
        ])
        self.pools = torch.nn.ModuleList(
            [nn.SAGPooling(4),
             nn.SAGPooling(4, min_score=0.1)] +
            [nn.ASAPooling(4) for _ in range(4)])

    def forward(self, x):
        return [
            *(aggr(x, BATCH) for aggr in self.sets),
            *(gnn(x, EDGES, batch=BATCH) for gnn in self.graphs),
            *(pool(x, EDGES, batch=BATCH)[0] for pool in self.pools),
        ]

    def training_step(self, x, _):
        return sum(out.sin().mean() for out in self(x))

    def configure_optimizers(self):
        return torch.optim.Adam(self.parameters(), 0.01, weight_decay=0.01)


def predict(model):
    with torch.no_grad():
        return model.eval()(X)


def save(folder):
    torch.manual_seed(0)
    model = Model()
    trainer = lightning.Trainer(accelerator='cpu', max_steps=3, barebones=True)
    trainer.fit(model, torch.utils.data.DataLoader([X] * 3, None))
    trainer.save_checkpoint(folder / 'lightning.ckpt')
    torch.save(model.state_dict(), folder / 'state.pt')
    torch.save(model, folder / 'model.pt')
    safetensors.torch.save_model(model, str(folder / 'state.safetensors'))
    torch.save(DistributedDataParallel(model).state_dict(), folder / 'ddp.pt')
    dcp.save(get_model_state_dict(model), checkpoint_id=folder / 'shards')
    torch.save(predict(model), folder / 'expected.pt')


def from_state(state):
    model = Model()
    model.load_state_dict(state)
    return model


def routes(folder):
    state = torch.load(folder / 'state.pt', weights_only=True)
    wrapped = torch.load(folder / 'ddp.pt', weights_only=True)
    yield 'torch.save', from_state(state)
    yield 'dict', from_state({key: x.cpu() for key, x in state.items()})
    yield 'cut prefix', from_state({k[7:]: x for k, x in wrapped.items()})
    yield 'safetensors', from_state(
        safetensors.torch.load_file(folder / 'state.safetensors'))
    yield 'Lightning', Model.load_from_checkpoint(folder / 'lightning.ckpt')

    parallel = DistributedDataParallel(Model())
    parallel.load_state_dict(wrapped)
    yield 'DDP', parallel
    dcp_to_torch_save(folder / 'shards', folder / 'merged.pt')
    yield 'shards', from_state(
        torch.load(folder / 'merged.pt', weights_only=True))

    whole = torch.load(folder / 'model.pt', weights_only=False)
    yield 'pickle', whole
    yield 'copy', copy.deepcopy(from_state(state))
    yield 'saved again', from_state(from_state(state).state_dict())


def check(folder):
    torch.manual_seed(1)
    expected = torch.load(folder / 'expected.pt', weights_only=True)
    for name, model in routes(folder):
        torch.testing.assert_close(predict(model), expected, rtol=1e-4,
                                   atol=1e-4,
                                   msg=lambda text, name=name: name + text)


if __name__ == '__main__':
    warnings.simplefilter('ignore')
    dist.init_process_group('gloo', store=dist.HashStore(), rank=0,
                            world_size=1)
    globals()[sys.argv[1]](Path(sys.argv[2]))
    dist.destroy_process_group()
