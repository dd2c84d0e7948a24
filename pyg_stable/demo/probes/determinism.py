import functools
import itertools
from typing import Any

import torch

from pyg_stable.demo.probes.common import (
    DEVICE,
    recorder,
    relative_error,
    run_in_new_process,
)
from torch_geometric import nn


def unordered_operations() -> int:
    torch.use_deterministic_algorithms(True)
    edge_index = torch.randint(30, (2, 200)).to(DEVICE)
    batch = (torch.arange(30) // 10).to(DEVICE)
    pools = [nn.global_add_pool, nn.global_mean_pool, nn.global_max_pool]

    count = 0
    for heads, width in itertools.product([1, 4], [1, 16]):
        x = torch.randn(30, width, device=DEVICE, requires_grad=True)
        layers = torch.nn.ModuleList([
            nn.GCNConv(width, width),
            nn.GATConv(width, width, heads),
            nn.GATv2Conv(width, width, heads),
            nn.TransformerConv(width, width, heads),
            nn.GINConv(torch.nn.Linear(width, width)),
            nn.SAGEConv(width, width),
        ]).to(DEVICE)
        with recorder.OperationRecorder() as record:
            for layer, pool in itertools.product(layers, pools):
                pool(layer(x, edge_index), batch).sum().backward()
        count += sum(op.is_unordered for op in record.operations)
    return count


@functools.cache
def _two_runs() -> list[Any]:
    runs = []
    for _ in range(2):
        run_in_new_process('pyg_stable.demo.train_once', 'run.pt')
        runs.append(torch.load('run.pt', weights_only=True))
    return runs


def _compare(model: str) -> tuple[int, float]:
    (first, accuracy), (second, _) = (run[model] for run in _two_runs())
    differs = first.view(torch.int32) != second.view(torch.int32)
    return int(differs.sum()), accuracy


def gin_twice() -> tuple[int, float]:
    return _compare('gin')


def gat_twice() -> tuple[int, float]:
    return _compare('gat')


def sparse_gat_error() -> float:
    device = 'cpu' if DEVICE.type == 'mps' else DEVICE  # MPS has no CSR.
    adj_t = (torch.rand(20, 20) < 0.2).float().to(device)
    edge_index = adj_t.nonzero().t().flip(0)
    x = torch.randn(20, 8).to(device)
    edge_attr = torch.randn(edge_index.size(1), 3).to(device)

    outs, expected = [], []
    for layer in (nn.GATConv, nn.GATv2Conv):
        conv = layer(8, 8, heads=2, edge_dim=3).to(device)
        outs.append(conv(x, adj_t.to_sparse_csr(), edge_attr))
        expected.append(conv(x, edge_index, edge_attr))
    return relative_error(torch.cat(outs), torch.cat(expected))
