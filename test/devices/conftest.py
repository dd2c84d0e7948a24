import pytest
import torch
from simulation import simulated_cuda


@pytest.fixture
def cuda():
    """The simulated device. Its memory is the host's, so no sort may stay."""
    from pyg_stable import empty_cache

    if torch.cuda.is_available():
        pytest.skip('the other tests run on the real device')
    empty_cache()
    with simulated_cuda() as device:
        yield device
    empty_cache()
