import pytest
import torch
from torch import Tensor

import torch_geometric  # noqa: F401  Wraps both functions below.


@pytest.mark.skipif(not hasattr(torch.jit, 'script'),
                    reason='needs TorchScript')
def test_wrapped_selects_still_script():
    def pick(x: Tensor, index: Tensor) -> Tensor:
        return torch.select(torch.index_select(x, 0, index), 1, 1)

    x = torch.tensor([[1, 2], [3, 4]])
    assert torch.jit.script(pick)(x, torch.tensor([1, 0])).tolist() == [4, 2]
