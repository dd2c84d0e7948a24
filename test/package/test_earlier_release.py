"""What was written for an earlier release, or stored by it, keeps working."""
import json
import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

import pyg_stable

RELEASES = {'0.1.0': 'cb9362b'}
TRAINING = Path(__file__).with_name('stored_training.py')
DESCRIBE = Path(__file__).parent.parent / 'dropin' / 'describe_api.py'

pytestmark = pytest.mark.skipif(sys.version_info >= (3, 15),
                                reason='0.1.0 builds no layer there')


@pytest.fixture(params=RELEASES)
def earlier(request, root, env, tmp_path):
    """An environment with that release, built from git, and its sources."""
    version, sources = request.param, tmp_path / 'earlier'
    sources.mkdir()
    archive = subprocess.run(['git', 'archive', RELEASES[version]], cwd=root,
                             capture_output=True)
    if archive.returncode != 0:
        pytest.skip(f'needs the git history, with release {version}')
    subprocess.run(['tar', '-x'], cwd=sources, input=archive.stdout,
                   check=True)
    env.build_and_install(sources)
    assert command(
        env.python,
        '--version').split()[-1] == version != pyg_stable.__version__
    return env, sources


def command(python, *args):
    return subprocess.check_output(
        [Path(python).with_name('pyg-stable'), *args], text=True)


def run_today(*args, cwd, **variables):
    subprocess.run([sys.executable, *args], cwd=cwd, check=True,
                   env=os.environ | variables)


def test_a_stored_run_goes_on(earlier, tmp_path):
    env, _ = earlier
    env.run(TRAINING, 'save', tmp_path)
    # A pickled module has its own mode, or none, whatever is chosen later.
    for mode in ('', 'stock'):
        run_today(TRAINING, 'resume', tmp_path, cwd=tmp_path,
                  PYG_CORRECTED_RESULTS=mode)


def test_names_arguments_and_flags_stay(earlier, root, tmp_path):
    env, sources = earlier
    env.run(DESCRIBE, tmp_path / 'old', 'pyg_stable')
    run_today(DESCRIBE, 'new', 'pyg_stable', cwd=tmp_path)
    old, new = (json.loads((tmp_path / name).read_text())
                for name in ('old', 'new'))
    assert old['file'] != new['file'] and old['states'] == new['states']
    public = {
        name: value
        for name, value in old['api'].items() if '._' not in name
    }
    assert {'pyg_stable.SeededLoader',
            'torch_geometric.amp.GradScaler'} <= set(public)
    broken_names = runpy.run_path(DESCRIBE)['broken_names']
    assert broken_names(public, new['reachable']) == []

    def options(python):
        commands = re.findall(r'^    (\w+) ', command(python, '-h'),
                              re.MULTILINE)
        return {
            (name, flag)
            for name in ['', *commands]
            for flag in re.findall(
                r'(?<!\w)--?[a-z]+',
                command(python, *name.split(), '-h').partition('options:')[2])
        }

    assert ('run', '--nan') in options(env.python) <= options(sys.executable)

    def targets(folder):
        return set(
            re.findall(r'^([a-z-]+):', (folder / 'Makefile').read_text(),
                       re.MULTILINE))

    assert 'demo' in targets(sources) <= targets(root)
