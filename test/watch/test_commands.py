import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch

COMMAND = Path(sys.executable).with_name('pyg-stable')


@pytest.fixture
def cli(tmp_path):
    def run(*args, script=None, **variables):
        if script is not None:
            (tmp_path / 'train.py').write_text(script)
        return subprocess.run([COMMAND, *args], cwd=tmp_path, text=True,
                              capture_output=True, env=os.environ | variables)

    return run


def test_a_script_runs_as_under_python(cli, tmp_path):
    (tmp_path / 'helper.py').write_text('')
    result = cli(
        'run', '--nan', 'train.py', '--', '--nan', '-h', script='''
import os, sys, helper
os.environ['OMP_NUM_THREADS'] = os.environ['MKL_NUM_THREADS'] = '1'
import torch

class Squares(torch.utils.data.Dataset):
    def __len__(self): return 2
    def __getitem__(self, i): return torch.tensor(i + 1.0)**2

if __name__ == '__main__':
    for method in ['fork', 'spawn']:
        print(*map(float, torch.utils.data.DataLoader(
            Squares(), num_workers=1, multiprocessing_context=method)))
    print(sys.argv, torch.get_num_threads())
    sys.exit(7)
''', OMP_NUM_THREADS='2')
    assert result.stdout.splitlines() == [
        '1.0 4.0', '1.0 4.0', "['train.py', '--', '--nan', '-h'] 1"
    ]
    assert result.returncode == 7 and 'No model was watched' in result.stderr


@pytest.mark.parametrize(
    'start', [['train.py'], ['-m', 'train'], ['-m', 'project'], ['project']])
@pytest.mark.parametrize('hook',
                         ['', 'sys.excepthook = lambda *_: sys.exit(5)'])
def test_a_script_sees_what_python_shows_it(cli, tmp_path, start, hook):
    script = f'''import sys
print(__builtins__, __file__, __package__, __spec__ and __spec__.name,
      type(__loader__), sys.argv, sys.path[0])
{hook}
raise KeyError'''
    (tmp_path / 'project').mkdir()
    (tmp_path / 'project' / '__main__.py').write_text(script)
    watched = cli('run', '--nan', *start, '-m', script=script)
    plain = subprocess.run([sys.executable, *start, '-m'], cwd=tmp_path,
                           text=True, capture_output=True)
    assert plain.stdout and watched.stdout == plain.stdout
    assert watched.returncode == plain.returncode
    assert ('KeyError' in watched.stderr) == (not hook)
    assert 'nothing was watched' in watched.stderr


def test_a_compiled_model_is_watched(cli):
    result = cli(
        'run', '--nan', 'train.py', script='''import torch
class Root(torch.nn.Module):
    def forward(self, x): return x.sqrt()
torch.compile(Root(), fullgraph=True)(-torch.ones(1))
''')
    assert result.returncode == 1 and 'train.py:3' in result.stderr


@pytest.mark.skipif(not hasattr(torch.jit, 'trace'), reason='needs tracing')
def test_a_script_may_trace_its_model(cli):
    result = cli(
        'run', '--repeat', 'train.py', script='''import torch
torch.manual_seed(0)
torch.jit.trace(torch.nn.Linear(2, 2), torch.ones(3, 2))
''')
    assert result.returncode == 0 and 'The runs agree' in result.stderr


def test_looking_for_pytorch_first(cli):
    result = cli(
        'run', '--nan', 'train.py', script='''import importlib.util
assert importlib.util.find_spec('torch')
import torch
torch.ones(1, requires_grad=True).neg().sqrt().backward()
''')
    assert result.returncode == 1 and 'train.py:4' in result.stderr


def test_a_finding_fails_even_if_the_script_catches_it(cli):
    result = cli(
        'run', '--nan', '--strict', 'train.py', script='''import torch
try: torch.tensor(-1.0).sqrt()
except Exception: pass
''')
    assert result.returncode == 1 and 'train.py:2' in result.stderr


def test_the_scripts_own_error_is_shown(cli):
    result = cli('run', '--mps', 'train.py', script='1 / 0')
    assert result.returncode == 1 and 'ZeroDivisionError' in result.stderr
    assert 'script.py' not in result.stderr


@pytest.mark.parametrize('args', [
    ['run', '--nan', 'missing.py'],
    ['run', 'train.py'],
    ['run', '--nan', '--fast', 'train.py'],
    ['run', '--mps', '--strict', 'train.py'],
    ['doctor', '--fix'],
])
def test_bad_usage_gets_one_line(cli, args):
    result = cli(*args, script='')
    assert result.returncode == 2 and result.stderr.count('\n') == 1


def test_help_imports_no_pytorch_and_pyg_none_of_this():
    code = ('import sys, pyg_stable.cli; assert "torch" not in sys.modules\n'
            'del sys.modules["pyg_stable.cli"]; import torch_geometric\n'
            'print(*sorted({m.split(".")[1] for m in sys.modules\n'
            '               if m.startswith("pyg_stable.")}))')
    out = subprocess.check_output([sys.executable, '-I', '-c', code],
                                  text=True)
    assert out.split() == ['_activate', 'extensions']  # PyG imports those.


@pytest.mark.parametrize('body, expected', [
    ('x = torch.randn(2)', "PyTorch's generator"),
    ('x = torch.ones(2) * random.random()', "Python's generator"),
    ('x = torch.from_numpy(numpy.random.rand(2)) + 1', "NumPy's generator"),
    ('x = list(DataLoader(range(99), shuffle=True))', "loader's order"),
    ('x = torch.ops.mine.clock(torch.ones(1))', 'two results'),
    ('torch.manual_seed(0); x = torch.empty(9); x[:1] = torch.rand(1); '
     'list(DataLoader(range(9), shuffle=True))', None),
])
def test_repeat_names_the_cause(cli, body, expected):
    result = cli(
        'run', '--repeat', 'train.py', script=f'''
import random, time, numpy, torch
from torch.utils.data import DataLoader
library = torch.library.Library('mine', 'DEF')
library.define('clock(Tensor x) -> Tensor')
library.impl('clock', lambda x: x * (time.time() % 100), 'CPU')
list(DataLoader(range(3)))
{body}
''')
    assert result.returncode == (expected is not None), result.stderr
    assert (expected or 'The runs agree') in result.stderr
    assert expected is None or 'train.py:8' in result.stderr


def test_doctor_on_a_sound_installation(cli, root):
    result = cli('doctor', '--json')
    report = json.loads(result.stdout)
    assert result.returncode == 0 and report['is_fork_imported']
    assert report['base'] == '2.8.1'
    assert set(report['patches']) == {
        path.stem
        for path in (root / 'patches').rglob('*.patch')
    }
    rows = [line.split() for line in cli('doctor').stdout.splitlines()]
    assert ['patches', str(len(report['patches']))] in rows
    assert not any('softmax-stability' in ' '.join(row) for row in rows)


@pytest.mark.parametrize('package, code, expected', [
    ('torch', 'import os; os.abort()', "export PYTHONPATH=''"),
    ('torch_geometric', '', "export PYTHONPATH=''"),
    ('pyg_lib', 'raise OSError("lib.so: undefined symbol: _ZN3c10")',
     'compiled against another PyTorch'),
    ('pyg_lib', '__version__, ops = "0.4.0", object()', 'too old'),
])
def test_doctor_on_a_broken_one(cli, tmp_path, package, code, expected):
    folder = tmp_path / 'site' / package
    folder.mkdir(parents=True)
    (folder / '__init__.py').write_text(code)
    result = cli('doctor', PYTHONPATH=str(folder.parent))
    assert result.returncode == 1 and expected in result.stdout
