"""The fork's module for PyTorch's private API, without the rest of PyG.

A watcher starts before the script imports PyG, and also watches stock.
"""
import importlib.util
import os
from typing import TYPE_CHECKING

from pyg_stable._activate import FORK_DIR

if TYPE_CHECKING:
    import torch_geometric._runtime as runtime
else:
    _spec = importlib.util.spec_from_file_location(
        __name__, os.path.join(FORK_DIR, 'torch_geometric', '_runtime.py'))
    runtime = importlib.util.module_from_spec(_spec)
    _spec.loader.exec_module(runtime)

__all__ = ['runtime']
