"""Seeds, saves and restores the global random generators."""
import os
import random
import warnings
from typing import Any

import numpy as np
import torch

_CUBLAS = 'CUBLAS_WORKSPACE_CONFIG'


def make_repeatable(seed: int) -> None:
    """Seeds Python, NumPy and PyTorch, and asks for deterministic operations.

    Call it before the first use of CUDA.
    """
    if not isinstance(seed, int | np.integer) or not 0 <= seed < 2**32:
        raise ValueError(f"'seed' must be an integer from 0 to 2**32 - 1 "
                         f"(got {seed!r})")
    if os.environ.get(_CUBLAS) not in (':4096:8', ':16:8'):
        if torch.cuda.is_initialized():
            warnings.warn(
                f"CUDA is already in use, so {_CUBLAS} may come too late. "
                f"Call 'make_repeatable' first", stacklevel=2)
        os.environ[_CUBLAS] = ':4096:8'

    random.seed(int(seed))
    np.random.seed(seed)
    torch.manual_seed(seed)  # Every device's.
    torch.use_deterministic_algorithms(True)
    torch.backends.cudnn.benchmark = False  # It picks kernels by timing.


def get_random_state() -> dict[str, Any]:
    """Returns what `set_random_state` needs. `torch.load` opens it with
    `weights_only=True`.
    """
    numpy: Any = np.random.get_state()
    has_cuda = torch.cuda.is_available()
    has_mps = torch.backends.mps.is_available()
    return {
        'format': 1,
        'python': random.getstate(),
        'numpy': (numpy[0], numpy[1].tolist(), *numpy[2:]),
        'cpu': torch.get_rng_state(),
        'cuda': torch.cuda.get_rng_state_all() if has_cuda else [],
        'mps': torch.mps.get_rng_state() if has_mps else None,
        'threads': torch.get_num_threads(),
    }


def set_random_state(state: dict[str, Any]) -> None:
    """Restores every generator, and warns where the run may still differ."""
    if not isinstance(state, dict) or state.get('format') != 1:
        raise ValueError("'state' must come from 'get_random_state' of this "
                         "release of pyg-stable or an earlier one")
    if state['threads'] != torch.get_num_threads():
        warnings.warn(
            f"The state was saved with {state['threads']} threads, and "
            f"{torch.get_num_threads()} are in use, so sums will round in "
            f"another way. Call 'torch.set_num_threads({state['threads']})'",
            stacklevel=2)
    if len(state['cuda']) != torch.cuda.device_count():
        warnings.warn(
            f"The state was saved with {len(state['cuda'])} GPUs, and "
            f"{torch.cuda.device_count()} are visible, so the run may differ",
            stacklevel=2)

    version, words, gauss = state['python']
    random.setstate((version, tuple(words), gauss))
    np.random.set_state(tuple(state['numpy']))
    # `map_location` may have moved these.
    torch.set_rng_state(state['cpu'].cpu())
    for device, saved in enumerate(state['cuda'][:torch.cuda.device_count()]):
        torch.cuda.set_rng_state(saved.cpu(), device)
    if state['mps'] is not None and torch.backends.mps.is_available():
        torch.mps.set_rng_state(state['mps'].cpu())
