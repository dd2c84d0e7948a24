"""Masked groups give zeros, and GAT can be scripted on request."""
import torch
from torch import Tensor

from torch_geometric.nn import GATConv
from torch_geometric.utils import softmax

scores = torch.tensor([1.0, 1.0, -torch.inf, -torch.inf])
weights = softmax(scores, index=torch.tensor([0, 0, 1, 1]))
print('Weights, with every edge of node 1 masked:', weights.tolist())
assert weights.tolist() == [0.5, 0.5, 0, 0]


class Model(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.conv = GATConv(8, 4, heads=2)

    def forward(self, x: Tensor, edge_index: Tensor) -> Tensor:
        return self.conv(x, edge_index)


model, graph = Model(), (torch.randn(20, 8), torch.randint(20, (2, 80)))
if hasattr(torch.jit, 'script'):
    gap = (torch.jit.script(model)(*graph) - model(*graph)).abs().max()
    print(f'Gap between scripted and eager GAT: {gap:.1e}')
    assert gap < 1e-5
else:
    print('This PyTorch has no TorchScript, so GAT is not scripted.')
