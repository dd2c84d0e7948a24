import email
import re
import subprocess
import sys
import zipfile

import pytest

import pyg_stable
from tools.patches.base import REQUIREMENT as STOCK

RUN_A_LAYER = '''
import importlib.metadata, torch, torch_geometric
from torch_geometric.amp import GradScaler
conv = torch_geometric.nn.GCNConv(2, 3)
assert 'gcn_conv_GCNConv_propagate' in conv.propagate.__module__
assert conv(torch.ones(2, 2), torch.tensor([[0], [1]])).shape == (2, 3)
print(torch_geometric.__version__,
      *map(importlib.metadata.version, ['torch_geometric', 'torch-geometric']))
'''


@pytest.mark.parametrize('tool', ['pip', 'uv'])
@pytest.mark.parametrize('kind', [
    'wheel',
    pytest.param('sdist', marks=pytest.mark.builds),
    pytest.param('git', marks=pytest.mark.builds),
])
def test_every_source_installs_the_same_tree(env, sources, kind, tool):
    env.install(sources[kind], tool=tool)
    assert env.selected() == 'fork'
    with zipfile.ZipFile(sources['wheel']) as wheel:
        for name in wheel.namelist():
            if '.dist-info/' not in name:
                assert (env.site / name).read_bytes() == wheel.read(name)
    version = env.run(env.folder / 'bin' / 'pyg-stable', '--version').stdout
    assert version.startswith('pyg-stable ')


SAMPLE_AND_SEARCH = '''
import torch
from torch_geometric import backend, data, loader, nn
backend.use_extensions = False
torch.manual_seed(0)
pos = torch.rand(200, 3)
graph = data.Data(pos=pos, edge_index=nn.knn_graph(pos, 8))
print(nn.fps(pos).tolist())
for batch in loader.NeighborLoader(graph, [3, 2], batch_size=50, shuffle=True):
    print(batch.e_id.tolist())
'''


@pytest.mark.builds
def test_without_a_compiler_it_says_so_and_gives_the_same_results(
        env, sources, project, monkeypatch):
    def outputs():
        doctor = env.run(env.folder / 'bin' / 'pyg-stable', 'doctor').stdout
        samples = env.run('-c', SAMPLE_AND_SEARCH).stdout
        return ' '.join(doctor.split()), samples

    env.install(sources['wheel'])
    doctor, expected = outputs()
    assert 'native core runs' in doctor
    env.uninstall('pyg-stable')

    for name in ('CC', 'CXX'):
        monkeypatch.setenv(name, 'no-such-compiler')
    result = env.build_and_install('--verbose', project)
    assert 'install a C++17 compiler' in result.stdout + result.stderr
    wheel, = env.site.glob('pyg_stable-*/WHEEL')
    assert 'py3-none-any' in wheel.read_text()
    doctor, found = outputs()
    assert 'the slower reference runs' in doctor and found == expected

    monkeypatch.setenv('PYG_STABLE_NATIVE', '1')
    result = env.build_and_install(project, check=False)
    assert result.returncode != 0
    assert 'unset PYG_STABLE_NATIVE' in result.stdout + result.stderr


def test_it_runs_and_answers_version_checks_without_stock(env, sources):
    env.install(sources['wheel'])
    assert env.run('-c', RUN_A_LAYER).stdout.split() == ['2.8.1'] * 3


@pytest.mark.parametrize('tool', ['pip', 'uv'])
@pytest.mark.parametrize('stock_first', [True, False])
def test_it_wins_over_stock(env, sources, monkeypatch, stock_first, tool):
    for package in [STOCK, sources['wheel']][::1 if stock_first else -1]:
        env.install(package, tool=tool)
    assert env.selected() == 'fork'
    monkeypatch.setenv('PYG_STABLE', '0')
    assert env.selected() == 'stock'


@pytest.mark.parametrize('removed,left,folder', [
    ('pyg-stable', 'stock', 'torch_geometric'),
    ('torch-geometric', 'fork', 'pyg_stable'),
])
def test_uninstalling_one_leaves_the_other(env, sources, removed, left,
                                           folder):
    env.install(STOCK, sources['wheel'])
    files = set((env.site / folder).rglob('*.py'))
    env.uninstall(removed)
    assert env.selected() == left
    assert set((env.site / folder).rglob('*.py')) == files


def test_selecting_an_absent_stock_names_the_cure(env, sources, monkeypatch):
    env.install(sources['wheel'])
    monkeypatch.setenv('PYG_STABLE', '0')
    result = env.run('-c', 'import torch_geometric', check=False)
    assert 'pip install torch-geometric' in result.stderr


def test_it_runs_from_a_target_folder(env, sources, monkeypatch, tmp_path):
    env.install('--target', tmp_path / 'target', sources['wheel'])
    monkeypatch.setenv('PYTHONPATH', str(tmp_path / 'target'))
    assert env.run('-c', RUN_A_LAYER).stdout.split() == ['2.8.1'] * 3


def test_a_pyg_that_comes_first_answers_for_its_version(
        env, sources, monkeypatch, tmp_path):
    env.install(sources['wheel'])
    ask = 'import importlib.metadata as m; print(m.version("torch-geometric"))'
    info = tmp_path / 'other' / 'torch_geometric-2.5.0.dist-info'
    info.mkdir(parents=True)
    (info / 'METADATA').write_text('Name: torch-geometric\nVersion: 2.5.0\n')
    monkeypatch.setenv('PYTHONPATH', str(info.parent))
    (info.parent / 'torch_geometric').mkdir()
    assert env.run('-c', ask).stdout.strip() == '2.8.1'  # No package yet.
    (info.parent / 'torch_geometric' / '__init__.py').touch()
    assert env.run('-c', ask).stdout.strip() == '2.5.0'


def test_the_wheel_has_upstreams_licence_and_requirements(sources):
    with zipfile.ZipFile(sources['wheel']) as wheel:
        licence = wheel.read('pyg_stable/_fork/upstream-info/LICENSE')
        name, = (name for name in wheel.namelist()
                 if name.endswith('.dist-info/METADATA'))
        metadata = email.message_from_bytes(wheel.read(name))
    assert b'PyG Team' in licence
    required = metadata.get_all('Requires-Dist')
    assert {'torch>=2.5', 'numpy', 'scipy', 'jinja2',
            'packaging'} <= set(required)
    assert 'pymetis>=2025.2; extra == "metis"' in required
    assert not any('geometric' in line for line in required)


def test_an_editable_install_is_refused(env, project):
    result = env.build_and_install('--editable', project, check=False)
    assert result.returncode != 0
    assert "without '-e'" in result.stdout + result.stderr


def test_files_of_an_older_build_are_not_shipped(env, project, monkeypatch):
    monkeypatch.setenv('PYG_STABLE_NATIVE', '0')
    stale = project / 'build' / 'lib' / 'pyg_stable' / 'stale.py'
    stale.parent.mkdir(parents=True)
    stale.touch()
    env.build_and_install(project)
    assert not (env.site / 'pyg_stable' / 'stale.py').exists()


def test_overlapping_patches_stop_the_build(env, project):
    text = next(project.rglob('softmax-stability.patch')).read_text()
    (project / 'patches' / 'twin.patch').write_text(text)
    result = env.build_and_install(project, check=False)
    assert result.returncode != 0
    assert 'patches/twin.patch' in result.stdout + result.stderr


TYPED_PROGRAM = '''
from typing_extensions import reveal_type
import pyg_stable, torch_geometric
from torch_geometric.amp import GradScaler
from torch_geometric.nn import GCNConv
from torch_geometric.nn.conv.gcn_conv import gcn_norm
from torch_scatter import scatter_max
reveal_type(GCNConv.forward)
reveal_type(torch_geometric.utils.scatter)
reveal_type(torch_geometric.backend.kernels)
reveal_type(scatter_max)
'''


@pytest.mark.parametrize('has_stock', [False, True])
def test_a_type_checker_sees_the_real_signatures(env, sources, has_stock):
    env.install(*[STOCK] * has_stock, sources['wheel'])
    names = [f'reveal_type(pyg_stable.{name})' for name in pyg_stable._API]
    (env.folder / 'program.py').write_text('\n'.join([TYPED_PROGRAM, *names]))
    report = subprocess.check_output([
        sys.executable, '-m', 'ty', 'check', '--python', env.folder,
        '--output-format=concise', 'program.py'
    ], cwd=env.folder, text=True)
    types = re.findall('Revealed type: `(.*)`', report)
    assert len(types) == 4 + len(pyg_stable.__all__)
    assert 'edge_weight: Tensor | None' in types[0]
    assert 'dim_size: int | None' in types[1] and types[2] == 'str | None'
    assert all(kind.startswith(('def ', '<class ')) for kind in types[3:])
