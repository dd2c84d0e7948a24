"""The scripts that users sent. The patches hold their values as tests."""
import runpy
from pathlib import Path

import pytest
import torch

from torch_geometric.corrections import set_corrected_results

CASES = sorted((Path(__file__).parents[3] / 'shared' / 'cases').glob('*.py'))
OPT_IN = ('basic_gnn_pair_norm_scale', 'sag_pooling_keeps_top_scores',
          'deep_gcn_layer_instance_norm')


@pytest.mark.skipif(not CASES, reason='needs the reports in ../shared/cases')
@pytest.mark.parametrize('path', CASES or [Path()], ids=lambda path: path.stem)
def test_case(path):
    threads = torch.get_num_threads()
    try:  # Each one asserts its own result.
        with set_corrected_results(path.stem in OPT_IN):
            runpy.run_path(str(path))
    finally:
        torch.set_num_threads(threads)
