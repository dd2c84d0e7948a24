import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from pyg_stable.extensions.finder import PACKAGES
from tools.patches.base import REQUIREMENT

SOURCES = ['patches', 'pyg_stable', 'tools', 'torch_geometric']
FILES = [
    'LICENSE', 'MANIFEST.in', 'NOTICE', 'README.md', 'pyproject.toml',
    'setup.py'
]


def run(*command, check=True, **kwargs):
    result = subprocess.run(command, text=True, capture_output=True, **kwargs)
    assert not check or result.returncode == 0, result.stdout + result.stderr
    return result


def copy_project(root, target):
    for name in SOURCES:
        shutil.copytree(root / name, target / name,
                        ignore=shutil.ignore_patterns('__pycache__'))
    for name in FILES:
        shutil.copy(root / name, target)
    return target


class Environment:
    """A new virtual environment that borrows PyTorch, but no PyG."""
    def __init__(self, folder, wheelhouse, borrowed):
        self.folder, self.wheelhouse = folder, wheelhouse
        self.python = folder / 'bin' / 'python'
        run(sys.executable, '-m', 'venv', '--without-pip', folder)
        self.site, = folder.glob('lib/python3.??/site-packages')
        (self.site / 'borrowed.pth').write_text(str(borrowed))

    def install(self, *args, tool='pip', check=True):
        options = ['--no-deps', '--no-index', '--find-links', self.wheelhouse]
        if tool == 'uv':
            command = [
                'uv', 'pip', 'install', '--no-cache', '--python', self.python
            ]
        else:
            command = [
                'pip', '--python', self.python, 'install', '--no-compile',
                '--no-cache-dir'
            ]
        return run(sys.executable, '-m', *command, *options, *args,
                   check=check, cwd=self.folder)

    def build_and_install(self, *args, check=True):
        """Installs from a folder, without the cost of an isolated build."""
        self.install(REQUIREMENT, tool='uv')
        return self.install('--no-build-isolation', *args, check=check)

    def uninstall(self, name):
        run(sys.executable, '-m', 'pip', '--python', self.python, 'uninstall',
            '--yes', name, cwd=self.folder)

    def run(self, *args, check=True):
        return run(self.python, *args, check=check, cwd=self.folder)

    def selected(self):
        """Says which PyG an import would find, without its cost."""
        origin = self.run(
            '-c', 'from importlib.util import find_spec\n'
            'print(find_spec("torch_geometric").origin)').stdout.strip()
        assert origin.endswith('__init__.py')
        return 'fork' if '_fork' in Path(origin).parts else 'stock'


@pytest.fixture(autouse=True)
def plain_environment(monkeypatch):
    for name in ['PYG_STABLE', 'PYTHONPATH']:
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(scope='session')
def wheelhouse(tmp_path_factory):
    folder = tmp_path_factory.mktemp('wheelhouse')
    run(sys.executable, '-m', 'pip', 'download', '--dest', folder, REQUIREMENT,
        'setuptools>=77')
    return folder


@pytest.fixture(scope='session')
def borrowed(tmp_path_factory):
    folder = tmp_path_factory.mktemp('borrowed')
    for path in Path(sysconfig.get_path('purelib')).iterdir():
        if not path.name.startswith(
            ('torch_geometric', 'pyg_stable', *PACKAGES)):
            (folder / path.name).symlink_to(path)
    return folder


@pytest.fixture(scope='session')
def sources(root, tmp_path_factory):
    project = copy_project(root, tmp_path_factory.mktemp('project'))
    run('git', 'init', cwd=project)
    run('git', 'add', '--all', cwd=project)
    run('git', '-c', 'user.name=test', '-c', 'user.email=', 'commit',
        '--no-gpg-sign', '--message=Project', cwd=project)
    run(sys.executable, '-m', 'build', '--no-isolation', cwd=project)
    return {
        'wheel': next(project.glob('dist/*.whl')),
        'sdist': next(project.glob('dist/*.tar.gz')),
        'git': f'git+{project.as_uri()}',
    }


@pytest.fixture
def project(root, tmp_path):
    return copy_project(root, tmp_path / 'project')


@pytest.fixture
def env(tmp_path, wheelhouse, borrowed):
    return Environment(tmp_path / 'env', wheelhouse, borrowed)
