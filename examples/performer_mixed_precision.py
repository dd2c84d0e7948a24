"""Performer attention stays close to float32 under float16 autocast."""
import torch
from torch import Tensor

from torch_geometric.amp import custom_fwd
from torch_geometric.nn.attention import PerformerAttention

torch.manual_seed(0)
device = 'cuda' if torch.cuda.is_available() else 'cpu'
attention = PerformerAttention(64, heads=4).to(device)
x = torch.randn(1, 20_000, 64, device=device)


# The same guard protects your own maths, on any device.
@custom_fwd(cast_inputs=torch.float32)
def energy(nodes: Tensor) -> Tensor:
    return nodes.flatten() @ nodes.flatten()  # Too large for float16.


with torch.no_grad():
    exact = attention(x)
    with torch.autocast(device, dtype=torch.float16):
        out, total = attention(x), energy(x)

error = (out - exact).norm() / exact.norm()
print(f'{out.dtype} output, {error:.2%} from float32; energy {total:.0f}')
assert error < 0.005 and total.isfinite()
