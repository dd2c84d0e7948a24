import torch
from torch import Tensor

from torch_geometric.amp import custom_fwd


@custom_fwd(cast_inputs=torch.float32)
def sparse_product(left: Tensor, right: Tensor) -> Tensor:
    r"""Autocast would pick a type that no sparse kernel has."""
    return left @ right
