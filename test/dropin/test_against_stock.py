import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from describe_api import broken_names

pytestmark = pytest.mark.needs_stock

STOCK, FORK = '0', '1'


def run(side, script, *args, cwd):
    result = subprocess.run(
        [sys.executable, Path(__file__).with_name(script), *args], cwd=cwd,
        env=os.environ | {'PYG_STABLE': side}, text=True,
        capture_output=True)  # yapf: disable
    assert result.returncode == 0, result.stderr


def test_each_name_signature_and_seeded_parameter_stays(tmp_path):
    for side in (STOCK, FORK):
        run(side, 'describe_api.py', side, cwd=tmp_path)
    stock, fork = (json.loads((tmp_path / side).read_text())
                   for side in (STOCK, FORK))
    assert stock['file'] != fork['file'] and len(stock['api']) > 5000

    assert broken_names(stock['api'], fork['api']) == []
    assert fork['states'] == stock['states']


def test_what_stock_scripts_or_traces_the_fork_does(tmp_path):
    for side in (STOCK, FORK):
        run(side, 'script_layers.py', side, cwd=tmp_path)
    stock, fork = (set(json.loads((tmp_path / side).read_text()))
                   for side in (STOCK, FORK))
    assert len(stock) > 60
    assert stock - fork == set()


@pytest.mark.parametrize('writer, reader', [(STOCK, FORK), (FORK, STOCK)])
def test_what_one_stores_the_other_opens(tmp_path, writer, reader):
    run(writer, 'stored_objects.py', 'save', tmp_path, cwd=tmp_path)
    for step in ('load_models', 'load_states', 'load_data_set'):
        run(reader, 'stored_objects.py', step, tmp_path, cwd=tmp_path)
    for path in tmp_path.rglob('*.pt'):
        assert b'_ordered' not in path.read_bytes()
