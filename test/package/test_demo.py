import shutil

import pytest
import torch

from pyg_stable.cli import main
from pyg_stable.demo import report, run
from pyg_stable.demo.datafiles import CHECKSUMS
from pyg_stable.demo.rows import ROWS

ONE_ROW_DEMO = '''
from pyg_stable.demo.rows import ROWS
ROWS[:] = [row for row in ROWS if row.probe == 'softmax.masked_group']
from pyg_stable.cli import main
raise SystemExit(main(['demo']))
'''


def keep_rows(monkeypatch, *probes):
    rows = [row for row in ROWS if row.probe in probes]
    for module in (report, run):
        monkeypatch.setattr(module, 'ROWS', rows)


@pytest.mark.needs_stock
def test_stock_stands_beside_the_fork(monkeypatch, capsys):
    keep_rows(monkeypatch, 'softmax.masked_group', 'mps.attack')
    assert main(['demo']) == 0
    out = ' '.join(capsys.readouterr().out.split())
    assert 'nan and nan 0 and 0 ok' in out
    assert 'right in 2 of 2 rows. Stock is right in 0.' in out


def test_without_stock_it_says_how_to_add_it_where_that_helps(env, sources):
    env.install(sources['wheel'])
    out = env.run('-c', ONE_ROW_DEMO).stdout
    assert '0 and 0' in out
    assert ('pip install' in out) == hasattr(torch.jit, 'script')


@pytest.mark.skipif(hasattr(torch.jit, 'script'), reason='it has TorchScript')
def test_without_torchscript_its_rows_and_stock_are_left_out(
        monkeypatch, capsys):
    keep_rows(monkeypatch, 'softmax.compiler_runs',
              'softmax.scripted_gat_error', 'softmax.masked_group')
    assert main(['demo']) == 0
    *table, total, reason = capsys.readouterr().out.splitlines()
    assert sum(line.endswith('does not apply') for line in table) == 2
    assert sum(line.endswith(' ok') for line in table) == 1
    assert total.endswith('right in 1 of 1 rows. The other 2 do not apply.')
    assert reason.startswith(
        'Stock PyG has no column: its import needs TorchScript')


def test_a_broken_fork_fails_the_demo(env, sources):
    env.install(sources['wheel'])
    path, = env.site.glob('pyg_stable/_fork/*/utils/_softmax.py')
    path.write_text(path.read_text().replace('out_sum == 0', 'out_sum < 0'))
    result = env.run('-c', ONE_ROW_DEMO, check=False)
    assert result.returncode == 1 and 'FAIL' in result.stdout


def test_a_missing_folder_or_file_is_named(tmp_path, capsys):
    assert main(['demo', '--data', str(tmp_path / 'typo')]) == 2
    assert 'typo does not exist' in capsys.readouterr().err
    assert main(['demo', '--data', str(tmp_path)]) == 2
    assert 'MUTAG_A.txt is missing' in capsys.readouterr().err


def test_a_damaged_file_is_named(real_data, tmp_path, capsys):
    for name in CHECKSUMS:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(real_data / name, tmp_path / name)
    damaged = tmp_path / 'Planetoid/Cora/raw/ind.cora.graph'
    damaged.write_bytes(damaged.read_bytes()[:-1])

    assert main(['demo', '--data', str(tmp_path)]) == 2
    error = capsys.readouterr().err
    assert f'{damaged} is damaged' in error and 'MUTAG' not in error


@pytest.mark.parametrize('is_real', [False, True])
def test_two_processes_train_to_the_same_bits(request, monkeypatch, tmp_path,
                                              is_real):
    if is_real:  # GIN on MUTAG, and GAT on Cora.
        run.copy_verified(request.getfixturevalue('real_data'),
                          tmp_path / 'data')
    keep_rows(monkeypatch, 'determinism.gin_twice', 'determinism.gat_twice')
    results = run.measure('fork', tmp_path, run.tqdm(disable=True)).results
    assert len(results) == 2
    for result in results.values():
        differing_weights, accuracy = result['values']
        assert differing_weights == 0 and accuracy > 0.7


def test_it_samples_and_searches_with_no_extension(monkeypatch, capsys):
    keep_rows(monkeypatch, 'built_in.sampled_links', 'built_in.point_clouds')
    assert main(['demo']) == 0
    assert 'The fork is right in 2 of 2 rows.' in capsys.readouterr().out
