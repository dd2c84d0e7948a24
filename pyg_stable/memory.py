"""Gives back the memory that the fork keeps between calls."""
from torch_geometric import _ops


def empty_cache() -> None:
    """Frees the sorted edges of all graphs, on each device.

    A graph is sorted again at its next use, with the same results. To hand
    the memory to other processes, call `torch.cuda.empty_cache()` afterwards.
    """
    _ops.empty_cache()
