from typing import Any, NoReturn

import torch
import torch.nn.functional as F

from pyg_stable.demo import graphs
from pyg_stable.demo.probes.common import (
    DEVICE,
    recorder,
    relative_error,
    update,
)
from torch_geometric.data import Batch
from torch_geometric.nn import GraphSAGE, global_mean_pool
from torch_geometric.nn.aggr import Aggregation, SetTransformerAggregation
from torch_geometric.utils import sort_edge_index


def _aggregation() -> torch.nn.Module:
    return SetTransformerAggregation(50, num_encoder_blocks=2,
                                     num_decoder_blocks=2, heads=2).to(DEVICE)


def _model() -> torch.nn.Module:
    return GraphSAGE(50, 50, num_layers=2, out_channels=5,
                     aggr=_aggregation()).to(DEVICE)


def _proteins() -> Batch:
    proteins = graphs.proteins()
    batch = Batch.from_data_list(proteins[::len(proteins) // 16])
    batch.x = F.pad(batch.x, (0, 50 - batch.num_features))
    return batch.to(DEVICE)


@torch.no_grad()
def empty_set() -> float:
    x, index = torch.randn(2, 50).to(DEVICE), torch.tensor([0, 0]).to(DEVICE)
    return float(_aggregation()(x, index, dim_size=2)[1].abs().max())


@torch.no_grad()
def nan_input() -> float:
    x = torch.randn(3, 50).to(DEVICE)
    x[0, 0] = torch.nan
    return float(_aggregation()(x).isnan().float().mean())


@torch.no_grad()
def unsorted_error() -> float:
    model, batch = _model(), _proteins()
    in_order = sort_edge_index(batch.edge_index, sort_by_row=False)
    return relative_error(model(batch.x, batch.edge_index),
                          model(batch.x, in_order))


def surviving_error() -> str:
    fault = RuntimeError('an illegal memory access was encountered')

    class Faulting(Aggregation):
        def forward(self, *args: Any, **kwargs: Any) -> NoReturn:
            raise fault

    # Like a tensor on a faulted GPU, one on `meta` cannot be read.
    index = torch.zeros(2, dtype=torch.long, device='meta')
    try:
        Faulting()(torch.ones(2, 1), index, dim_size=1)
    except Exception as error:
        return 'the real one' if error is fault else 'another one'
    return 'none'


def evaluation(steps: int = 3) -> tuple[int, float]:
    model, batch = _model(), _proteins()
    x, edge_index = batch.x, sort_edge_index(batch.edge_index,
                                             sort_by_row=False)
    optimizer = torch.optim.Adam(model.parameters())
    for _ in range(steps):
        optimizer.zero_grad()
        out = global_mean_pool(model(x, edge_index), batch.batch)
        update(F.cross_entropy(out, batch.y), optimizer)

    with torch.no_grad():
        expected = model(x, edge_index)
        with recorder.OperationRecorder() as record:
            out = model.eval()(x, edge_index)
    return (len(record.named('_native_multi_head_attention')),
            relative_error(out, expected))
