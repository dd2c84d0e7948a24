"""What was written for an earlier release, or stored by it, keeps working."""
import json
import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

RELEASES = {'0.1.0': 'cb9362b', '0.2.0': '68d9131'}
TRAINING = Path(__file__).with_name('stored_training.py')
WEIGHTS = Path(__file__).with_name('old_weights.py')
DESCRIBE = Path(__file__).parent.parent / 'dropin' / 'describe_api.py'

pytestmark = pytest.mark.skipif(sys.version_info >= (3, 15),
                                reason='0.1.0 builds no layer there')


@pytest.fixture
def earlier(root, env, tmp_path, monkeypatch):
    """Installs a release from git, without the long build of its core."""
    def install(version):
        sources = tmp_path / 'earlier'
        sources.mkdir()
        archive = subprocess.run(['git', 'archive', RELEASES[version]],
                                 cwd=root, capture_output=True)
        if archive.returncode != 0:
            pytest.skip(f'needs the git history, with release {version}')
        subprocess.run(['tar', '-x'], cwd=sources, input=archive.stdout,
                       check=True)
        monkeypatch.setenv('PYG_STABLE_NATIVE', '0')
        env.build_and_install(sources)
        assert command(env.python, '--version').split()[-1] == version
        return env

    return install


def command(python, *args):
    return subprocess.check_output(
        [Path(python).with_name('pyg-stable'), *args], text=True)


def run_today(*args, cwd, **variables):
    subprocess.run([sys.executable, *args], cwd=cwd, check=True,
                   env=os.environ | variables)


@pytest.mark.parametrize('version', RELEASES)
def test_a_stored_run_goes_on(earlier, version, tmp_path):
    earlier(version).run(TRAINING, 'save', tmp_path)
    # A pickled module has its own mode, or none, whatever is chosen later.
    for mode in ('', 'stock'):
        run_today(TRAINING, 'resume', tmp_path, cwd=tmp_path,
                  PYG_CORRECTED_RESULTS=mode)


@pytest.mark.parametrize('version, mode', [
    ('0.2.0', ''),
    ('0.2.0', '1'),
    ('today', ''),
])
def test_weights_predict_what_they_did(earlier, version, mode, tmp_path,
                                       monkeypatch):
    monkeypatch.setenv('PYG_CORRECTED_RESULTS', mode)
    if version == 'today':
        run_today(WEIGHTS, 'save', tmp_path, cwd=tmp_path)
    else:
        earlier(version).run(WEIGHTS, 'save', tmp_path)
    run_today(WEIGHTS, 'check', tmp_path, cwd=tmp_path)


def test_documented_names_arguments_and_flags_stay(earlier, tmp_path):
    env = earlier('0.2.0')
    env.run(DESCRIBE, tmp_path / 'old', 'pyg_stable')
    run_today(DESCRIBE, 'new', 'pyg_stable', cwd=tmp_path)
    old, new = (json.loads((tmp_path / name).read_text())
                for name in ('old', 'new'))
    assert old['file'] != new['file'] and old['states'] == new['states']

    manual = ' '.join(path.read_text()
                      for path in (tmp_path / 'earlier' / 'docs').iterdir())
    inner = re.compile(r'\._|\.fusion\.(?!weighted_copy$)|pyg_stable\.\w+\.')
    public = {
        name: value
        for name, value in old['api'].items()
        if not inner.search(name) or name in manual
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
