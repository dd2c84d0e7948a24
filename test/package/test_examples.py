import runpy
import sys
from pathlib import Path

import pytest
import torch

EXAMPLES = sorted((Path(__file__).parents[2] / 'examples').glob('*.py'))


@pytest.mark.parametrize('path', EXAMPLES, ids=lambda path: path.stem)
def test_example(path, monkeypatch, capsys, tmp_path):
    monkeypatch.chdir(tmp_path)  # Some write their data there.
    monkeypatch.setattr(sys, 'argv', [str(path)])
    try:  # Each one asserts what it shows.
        runpy.run_path(str(path), run_name='__main__')
    finally:
        torch.use_deterministic_algorithms(False)
    assert capsys.readouterr().out
