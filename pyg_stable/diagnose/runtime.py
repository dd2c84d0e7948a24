"""The fork's module for PyTorch's private API, without the rest of PyG.

A watcher starts before the script imports PyG, and also watches stock.
"""
import importlib
import importlib.util
import os
import sys
from typing import TYPE_CHECKING

from pyg_stable._activate import FORK_DIR

if TYPE_CHECKING:
    import torch_geometric._torch.watch as runtime
else:
    _spec = importlib.util.spec_from_file_location(
        f'{__package__}._torch',
        os.path.join(FORK_DIR, 'torch_geometric', '_torch', '__init__.py'))
    sys.modules[_spec.name] = importlib.util.module_from_spec(_spec)
    runtime = importlib.import_module(f'{_spec.name}.watch')

__all__ = ['runtime']
