"""Which `torch_scatter` an installation imports, and the placeholders."""
import json
import subprocess
import sys
import zipfile

import pytest

WHICH = ('import torch_scatter\n'
         'print(hasattr(torch_scatter, "is_built_in"))')


@pytest.fixture(autouse=True)
def own_cache(monkeypatch, tmp_path):
    monkeypatch.setenv('XDG_CACHE_HOME', str(tmp_path / 'cache'))


def wheel(folder, name, code='', requires=()):
    path, info = folder / f'{name}-9-py3-none-any.whl', f'{name}-9.dist-info'
    files = {
        f'{name}/__init__.py': code,
        f'{info}/METADATA': f'Metadata-Version: 2.1\nName: {name}\n'
        'Version: 9\n' + ''.join(f'Requires-Dist: {x}\n' for x in requires),
        f'{info}/WHEEL':
        'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n',
        f'{info}/RECORD': '',
    }  # yapf: disable
    with zipfile.ZipFile(path, 'w') as archive:
        for file, text in files.items():
            archive.writestr(file, text)
    return path


def is_built_in(env):
    return env.run('-c', WHICH).stdout.strip() == 'True'


@pytest.mark.parametrize('is_first', [False, True])
def test_a_real_one_wins_in_any_order(env, sources, is_first, monkeypatch):
    wheels = [
        sources['wheel'],
        wheel(env.folder, 'torch_scatter', 'scatter=1')
    ]
    for each in wheels[::-1] if is_first else wheels:
        env.install(each, tool='uv')
    assert not is_built_in(env)
    monkeypatch.setenv('PYG_STABLE_EXTENSIONS', 'built-in')
    assert is_built_in(env)
    monkeypatch.delenv('PYG_STABLE_EXTENSIONS')

    env.uninstall('pyg-stable' if is_first else 'torch-scatter')
    assert is_built_in(env) != is_first


@pytest.mark.parametrize('code, cause', [
    ('', 'empty'),
    ('raise OSError("undefined symbol: f")', 'another PyTorch'),
    ('import os; os.abort()', 'died'),
])
def test_one_that_does_not_load_gives_way(env, sources, code, cause):
    env.install(sources['wheel'], wheel(env.folder, 'torch_scatter', code),
                tool='uv')
    assert is_built_in(env)
    report = json.loads(
        env.run(env.folder / 'bin' / 'pyg-stable', 'doctor', '--json',
                check=False).stdout)
    assert report['packages']['torch_scatter']['built_in']
    assert cause in report['problems'][0]['problem']


def test_stock_sees_none(env, sources, monkeypatch):
    env.install(sources['wheel'], tool='uv')
    monkeypatch.setenv('PYG_STABLE', '0')
    env.run(
        '-c', 'from importlib.util import find_spec\n'
        'assert find_spec("torch_scatter") is None')


@pytest.mark.parametrize('tool', ['pip', 'uv'])
def test_placeholders_satisfy_an_installer(env, sources, tool):
    def install():
        command = ([
            sys.executable, '-m', 'uv', 'pip', 'install', '--python'
        ] if tool == 'uv' else [sys.executable, '-m', 'pip', '--python'])
        command += [env.python] + ['install'] * (tool == 'pip')
        return subprocess.run([*command, '--no-index', needy], text=True,
                              capture_output=True)

    needy = wheel(env.folder, 'needy',
                  requires=['torch-scatter>=2', 'torch_sparse'])
    env.install(sources['wheel'], tool='uv')
    before = set(env.site.glob('torch_*'))
    assert install().returncode != 0

    env.run(env.folder / 'bin' / 'pyg-stable', 'placeholders', 'add')
    assert install().returncode == 0
    assert 'needy' not in env.run('-m', 'pip', 'check', check=False).stdout
    assert is_built_in(env)

    env.run(env.folder / 'bin' / 'pyg-stable', 'placeholders', 'remove')
    assert set(env.site.glob('torch_*')) == before
    assert 'needy' in env.run('-m', 'pip', 'check', check=False).stdout
