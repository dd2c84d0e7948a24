"""The scripts that users sent. The patches hold their values as tests."""
import runpy
from pathlib import Path

import pytest
import torch

from torch_geometric import backend
from torch_geometric.corrections import set_corrected_results

FOLDER = Path(__file__).parents[3] / 'shared' / 'cases'
CASES = sorted(FOLDER.glob('*.py'))
DROP_IN = sorted(FOLDER.glob('drop-in/*.py'))
LATER = sorted([*FOLDER.glob('data/*.py'), *FOLDER.glob('tools/*.py')])
OPT_IN = ('basic_gnn_pair_norm_scale', 'sag_pooling_keeps_top_scores',
          'deep_gcn_layer_instance_norm')


@pytest.fixture(autouse=True)
def restored_settings(monkeypatch):
    # The scripts run in this process, and none undoes what it sets.
    for name in ['kernels', 'use_fused_message_passing']:
        monkeypatch.setattr(backend, name, getattr(backend, name))
    threads = torch.get_num_threads()
    yield
    torch.set_num_threads(threads)
    torch.use_deterministic_algorithms(False)


@pytest.mark.skipif(not CASES, reason='needs the reports in ../shared/cases')
@pytest.mark.parametrize('path', CASES or [Path()], ids=lambda path: path.stem)
def test_case(path):
    with set_corrected_results(path.stem in OPT_IN):
        runpy.run_path(str(path))  # Each one asserts its own result.


@pytest.mark.skipif(not DROP_IN, reason='needs the reports in ../shared/cases')
@pytest.mark.parametrize('path', DROP_IN or [Path()],
                         ids=lambda path: path.stem)
def test_program_that_runs_on_stock(path, request):
    if 'torch_sparse' in path.read_text():
        pytest.importorskip('torch_sparse')
    if '_lazy' in path.read_text():
        request.getfixturevalue('lazy_device')
    runpy.run_path(str(path))


@pytest.mark.skipif(not LATER, reason='needs the reports in ../shared/cases')
@pytest.mark.parametrize('path', LATER or [Path()], ids=lambda path: path.stem)
def test_case_that_sets_its_own_modes(path):
    with set_corrected_results(None):
        runpy.run_path(str(path))
