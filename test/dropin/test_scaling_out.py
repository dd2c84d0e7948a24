import json
import subprocess
import sys
from pathlib import Path

import pytest

from torch_geometric.testing import onlyLinux, withCUDA

SCRIPT = Path(__file__).with_name('scaled_training.py')


def train_twice(engine, device, tmp_path):
    runs = []
    for folder in [tmp_path / 'first', tmp_path / 'second']:
        folder.mkdir()
        command = [sys.executable, SCRIPT, engine, device.type, folder]
        result = subprocess.run(command, cwd=folder, text=True,
                                capture_output=True, timeout=300)
        assert result.returncode == 0, result.stderr
        runs.append(json.loads(result.stdout.splitlines()[-1]))

    assert runs[0] == runs[1]
    for rank in runs[0]:
        assert sum(rank['losses'][-2:]) < 0.7 * sum(rank['losses'][:2])
    return runs[0]


@onlyLinux
@withCUDA
@pytest.mark.parametrize('engine', ['ddp', 'sampled'])
def test_two_processes_repeat_bit_for_bit(engine, device, tmp_path):
    first, second = train_twice(engine, device, tmp_path)
    assert first['weights'] == second['weights']
    assert first['losses'] != second['losses']  # Each has its own data.


@withCUDA
def test_lightning_repeats_in_mixed_precision(device, tmp_path):
    result, = train_twice('lightning', device, tmp_path)
    half = 'bfloat16' if device.type == 'cpu' else 'float16'
    assert result['types'] == [f'torch.{half}']
