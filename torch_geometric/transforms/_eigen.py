import inspect
from collections.abc import Callable
from typing import Any

import numpy as np


def fixed_start(solver: Callable, size: int) -> dict[str, Any]:
    r"""Returns arguments that make an ARPACK solver repeat its result.

    By itself it starts from a random vector that no seed reaches.
    """
    random = np.random.default_rng(0)
    kwargs: dict[str, Any] = {'v0': random.uniform(-1, 1, size)}
    if 'rng' in inspect.signature(solver).parameters:  # For restarts.
        kwargs['rng'] = random
    return kwargs
