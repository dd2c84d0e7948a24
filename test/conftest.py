import importlib.util
import os
import sys
from pathlib import Path

import pytest

import torch_geometric.testing

ROOT = Path(__file__).resolve().parent.parent
sys.path.append(str(ROOT))  # Last, so that the built package wins.

if not hasattr(torch_geometric, 'amp'):
    if os.environ.get('PYG_STABLE') != '0':
        pytest.exit("Stock PyG is imported, not the fork. Run 'make test'.")
    # On stock, a regression test is to fail for its fault, not for a helper.
    name = 'torch_geometric.testing.recorder'
    spec = importlib.util.spec_from_file_location(
        name, ROOT / 'torch_geometric' / 'testing' / 'recorder.py')
    sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules[name])


@pytest.fixture(scope='session')
def root():
    return ROOT


@pytest.fixture(scope='session')
def real_data():
    folder = Path(os.environ.get('DATA') or ROOT.parent / 'shared' / 'data')
    if not folder.is_dir():
        pytest.skip('needs the real data sets: set DATA (see docs/data.md)')
    return folder.resolve()
