"""Runs the failing inputs that the fixes began with, where they are at hand.

The patches hold their values as tests.
"""
import runpy
import subprocess
import sys
from pathlib import Path

import pytest
import torch

from torch_geometric import backend
from torch_geometric.corrections import set_corrected_results

FOLDER = Path(__file__).parents[3] / 'shared' / 'cases'
CASES = sorted(path for kind in ('.', 'drop-in', 'data', 'tools', 'defaults')
               for path in (FOLDER / kind).glob('*.py'))


@pytest.fixture(autouse=True)
def restored_settings(monkeypatch):
    # The scripts run in this process, and none undoes what it sets.
    for name in ['kernels', 'use_fused_message_passing']:
        monkeypatch.setattr(backend, name, getattr(backend, name))
    threads = torch.get_num_threads()
    with set_corrected_results(None):
        yield
    torch.set_num_threads(threads)
    torch.use_deterministic_algorithms(False)


@pytest.mark.skipif(not CASES, reason='needs the inputs in ../shared/cases')
@pytest.mark.parametrize('path', CASES or [Path()], ids=lambda path: path.stem)
def test_case(path, request):
    """Each one asserts its own result."""
    source = path.read_text()
    if path.parent.name == 'drop-in' and 'torch_sparse' in source:
        pytest.importorskip('torch_sparse')
    if '_lazy' in source:
        request.getfixturevalue('lazy_device')
    if source.count('\nif __name__'):
        subprocess.run([sys.executable, path], check=True)
    else:
        runpy.run_path(str(path))
