"""Two seeded GAT runs on a plain `edge_index` end with the same bits."""
import os

import torch
import torch.nn.functional as F
from torch import Tensor

from torch_geometric.nn import GAT

os.environ.setdefault('CUBLAS_WORKSPACE_CONFIG', ':4096:8')  # For CUDA.
torch.use_deterministic_algorithms(True)
device = 'cuda' if torch.cuda.is_available() else 'cpu'


def train(seed: int) -> Tensor:
    torch.manual_seed(seed)
    x = torch.randn(500, 16, device=device)
    edge_index = torch.randint(500, (2, 5000), device=device)
    model = GAT(16, 32, num_layers=2, out_channels=1, heads=4).to(device)
    optimizer = torch.optim.Adam(model.parameters(), lr=0.01)
    for _ in range(20):
        optimizer.zero_grad()
        F.mse_loss(model(x, edge_index), x[:, :1]).backward()
        optimizer.step()
    return torch.nn.utils.parameters_to_vector(model.parameters())


differing = int((train(seed=0) != train(seed=0)).sum())
print(f'Weights that differ between two runs: {differing}')
assert differing == 0
