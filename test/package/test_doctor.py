"""The doctor on real installations, with its cures carried out."""
import json
import shutil
import subprocess
import sys

import pytest
import torch

CONDA = next(filter(None, map(shutil.which, ['micromamba', 'mamba', 'conda'])),
             None)


def problems(python, folder):
    result = subprocess.run(
        [python.with_name('pyg-stable'), 'doctor', '--json'], cwd=folder,
        text=True, capture_output=True)
    found = json.loads(result.stdout)['problems']
    assert result.returncode == bool(found)
    return found


def carry_out(cure, folder):
    subprocess.run(cure.splitlines()[-1], shell=True, check=True, cwd=folder,
                   capture_output=True)


@pytest.fixture(scope='module')
def old_extensions(tmp_path_factory, sources):
    """PyTorch 2.7.1 with all three extensions, from conda-forge."""
    if CONDA is None:
        pytest.skip('needs micromamba, mamba or conda')
    prefix = tmp_path_factory.mktemp('conda') / 'env'
    result = subprocess.run([
        CONDA, 'create', '--quiet', '--yes', '--prefix', prefix,
        '--override-channels', '--channel', 'conda-forge', 'python=3.11',
        'pytorch=2.7.1=cpu*', 'pyg-lib=0.4', 'pytorch_scatter',
        'pytorch_sparse'
    ], text=True, capture_output=True)
    if result.returncode != 0:
        pytest.skip(
            f'conda-forge has no such builds here: {result.stderr[-200:]}')
    subprocess.run([
        sys.executable, '-m', 'uv', 'pip', 'install', '--quiet', '--python',
        prefix / 'bin' / 'python', sources['wheel']
    ], check=True)
    yield prefix
    shutil.rmtree(prefix)


@pytest.mark.builds
def test_a_pyg_lib_that_is_too_old(old_extensions, tmp_path):
    found, = problems(old_extensions / 'bin' / 'python', tmp_path)
    assert 'pyg-lib 0.4.0 is too old' in found['problem'] and 'knn' in found[
        'problem']
    assert 'http' not in found['cure']
    carry_out(found['cure'], tmp_path)
    assert problems(old_extensions / 'bin' / 'python', tmp_path) == []


@pytest.mark.builds
@pytest.mark.skipif(torch.__version__ < '2.9', reason='these builds may fit')
def test_extensions_of_another_pytorch(old_extensions, env, sources):
    env.install(sources['wheel'])
    site, = old_extensions.glob('lib/python3.11/site-packages')
    for path in [*site.glob('torch_scatter*'), *site.glob('torch_sparse*')]:
        if path.is_dir():
            shutil.copytree(path, env.site / path.name)

    found = problems(env.python, env.folder)
    assert [problem['problem'].split()[0]
            for problem in found[:2]] == ['torch-scatter', 'torch-sparse']
    # Such a build may raise, or crash whatever imports it.
    env.run('-c', 'import torch_geometric, torch_sparse as s; s.is_built_in')
    for problem in found:
        carry_out(problem['cure'], env.folder)
    assert problems(env.python, env.folder) == []


def test_a_damaged_fork_is_installed_again_from_its_source(env, sources):
    env.install(sources['wheel'])
    path, = env.site.glob('pyg_stable/_fork/*/utils/_softmax.py')
    path.unlink()
    found, = problems(env.python, env.folder)
    carry_out(found['cure'], env.folder)
    assert problems(env.python, env.folder) == []
