import os
import shutil

import pytest

from tools import ForkError
from tools.git import git
from tools.packaging.release import release
from tools.patches.worktree import WorkTree


@pytest.fixture
def committed(project, root):
    shutil.copy(root / '.gitignore', project)
    git(project, 'init', '--quiet')
    WorkTree(project, project).commit('Project')
    return project


@pytest.mark.builds
def test_a_release_has_an_sdist_and_two_wheels(committed):
    umask = os.umask(0o077)
    try:
        lines = release(committed)  # It compares two builds of the wheel.
    finally:
        os.umask(umask)
    pure, platform, sdist = lines
    assert pure.endswith('-py3-none-any.whl') and sdist.endswith('.tar.gz')
    assert '-py3-none-' in platform and 'any' not in platform.split('-')[-1]
    assert all((committed / line.split()[1]).is_file() for line in lines)


def test_uncommitted_work_stops_a_release(committed):
    (committed / 'pyg_stable' / 'new.py').touch()
    with pytest.raises(ForkError, match='uncommitted'):
        release(committed)
