import torch
import torch.nn.functional as F
from torch import Tensor

from pyg_stable.demo import graphs
from pyg_stable.demo.probes.common import (
    DEVICE,
    float16,
    make_scaler,
    relative_error,
    update,
)
from torch_geometric.nn import GCNConv, GPSConv
from torch_geometric.nn.attention import PerformerAttention


def _layer_and_input() -> tuple[torch.nn.Module, Tensor]:
    return (PerformerAttention(64, 4).to(DEVICE),
            torch.randn(1, 20_000, 64).to(DEVICE))


@torch.no_grad()
def autocast_error() -> float:
    attn, x = _layer_and_input()
    expected = attn(x)
    with float16():
        return relative_error(attn(x), expected)


@torch.no_grad()
def half_error() -> float:
    attn, x = _layer_and_input()
    expected = attn(x)
    return relative_error(attn.half()(x.half()), expected)


def gps_loss(steps: int = 6) -> tuple[float, float]:
    data = graphs.crowd().to(DEVICE)
    layers = torch.nn.ModuleList([
        torch.nn.Linear(data.num_features, 32),
        *(GPSConv(32, GCNConv(32, 32), heads=1, attn_type='performer')
          for _ in range(2)),
        torch.nn.Linear(32, 2),
    ]).to(DEVICE)
    encoder, first, second, decoder = layers
    optimizer = torch.optim.Adam(layers.parameters(), lr=0.005)
    scaler, losses = make_scaler(), []
    for _ in range(steps):
        optimizer.zero_grad()
        with float16():
            x = first(encoder(data.x), data.edge_index)
            out = decoder(second(x, data.edge_index))
        loss = F.cross_entropy(out.float(), data.y)
        losses.append(loss.item())
        if not loss.isfinite():
            break
        update(loss, optimizer, scaler)
    return losses[0], losses[-1]
