"""Runs the failing inputs that the fixes began with, where they are at hand.

The patches hold their values as tests.
"""
import runpy
import subprocess
import sys
from pathlib import Path

import pytest
import torch

FOLDER = Path(__file__).parents[3] / 'shared' / 'cases'
CASES = sorted(path for kind in ('.', 'drop-in', 'data', 'tools', 'defaults',
                                 'fast-paths', 'extensions', 'storage',
                                 'devices',
                                 'large-graphs', 'library')
               for path in (FOLDER / kind).glob('*.py'))


@pytest.mark.skipif(not CASES, reason='needs the inputs in ../shared/cases')
@pytest.mark.parametrize('path', CASES or [Path()], ids=lambda path: path.stem)
def test_case(path, request):
    """Each one asserts its own result."""
    source = path.read_text()
    if path.parent.name == 'drop-in' and 'torch_sparse' in source:
        pytest.importorskip('torch_sparse')
    if 'needs rdkit' in source:
        pytest.importorskip('rdkit')
    if 'onnxruntime' in source:
        pytest.importorskip('onnxruntime')
    if 'create_spectral_features' in source:
        pytest.importorskip('sklearn')
    if 'torch.export' in source and torch.__version__ < '2.6':
        pytest.skip('needs PyTorch 2.6')
    if '_lazy' in source:
        request.getfixturevalue('lazy_device')
    if path.name.startswith('cost_'):
        pytest.skip('it measures time, as `make bench` does')
    if '\nif __name__' in source or path.parent.name == 'fast-paths' or (
            'SystemExit' in source or 'os.chdir' in source
            or 'os.environ[' in source or 'BitcoinOTC.' in source):
        subprocess.run([sys.executable, path], check=True)
    else:
        try:
            runpy.run_path(str(path))
        except SystemExit as stop:  # One may end early, at a fair error.
            assert not stop.code
