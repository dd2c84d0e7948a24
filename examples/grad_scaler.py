"""One mixed-precision training loop for CUDA, Apple's MPS and the CPU."""
import torch
import torch.nn.functional as F

from torch_geometric.amp import GradScaler
from torch_geometric.datasets import KarateClub
from torch_geometric.nn import GCN

torch.manual_seed(0)
device = ('cuda' if torch.cuda.is_available() else
          'mps' if torch.backends.mps.is_available() else 'cpu')
data = KarateClub()[0].to(device)
model = GCN(data.num_features, 16, num_layers=2, out_channels=4).to(device)
optimizer = torch.optim.Adam(model.parameters(), lr=0.02)
scaler = GradScaler()  # It takes its device from the loss.

for _ in range(60):
    optimizer.zero_grad()
    with torch.autocast(device, dtype=torch.float16):
        out = model(data.x, data.edge_index)
    loss = F.cross_entropy(out.float(), data.y)
    scaler.scale(loss).backward()
    scaler.step(optimizer)
    scaler.update()

print(f'Loss on {device}: {loss:.3f}, at a scale of {scaler.get_scale():.0f}')
assert loss < 0.2
