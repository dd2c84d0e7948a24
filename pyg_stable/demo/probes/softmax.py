import torch
from torch import Tensor

from pyg_stable.demo.probes.common import (
    DEVICE,
    relative_error,
    run_in_new_process,
)
from torch_geometric.nn import GATConv, GATv2Conv
from torch_geometric.utils import softmax


class _TwoLayers(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.first, self.second = GATConv(8, 4, heads=2), GATv2Conv(8, 8)

    def forward(self, x: Tensor, edge_index: Tensor) -> Tensor:
        return self.second(self.first(x, edge_index), edge_index)


def compiler_runs() -> int:
    return int(run_in_new_process('pyg_stable.demo.script_count').split()[-1])


def scripted_gat_error() -> float:
    model = _TwoLayers().to(DEVICE)
    args = torch.randn(20, 8).to(DEVICE), torch.randint(20, (2, 80)).to(DEVICE)
    return relative_error(torch.jit.script(model)(*args), model(*args))


def hub_weight_sum() -> float:
    scores = torch.zeros(70_000, 4, dtype=torch.float16, device=DEVICE)
    hub = torch.zeros(70_000, dtype=torch.long, device=DEVICE)
    return float(softmax(scores, hub)[:, 0].float().sum())


def masked_group() -> tuple[float, float]:
    scores = torch.full((2, ), -torch.inf, device=DEVICE, requires_grad=True)
    weight = softmax(scores, torch.tensor([0, 0], device=DEVICE))[0]
    grad, = torch.autograd.grad(weight, scores)
    return weight.item(), grad.abs().max().item()
