import runpy
import shutil
import subprocess
import sys

import pytest

from tools import ForkError
from tools.git import IDENTITY, git
from tools.patches.assemble import apply_patches
from tools.patches.base import REQUIREMENT, Base, load_base, tree_digest
from tools.patches.mirrors import LIST, digest
from tools.patches.patch import load_patches
from tools.patches.rebase import Release, fetch_release, rebase
from tools.patches.worktree import WorkTree


@pytest.fixture
def project(fork, root):
    fork.add_patch('one', 'x + 1', 'x + 10')
    fork.add_patch('two', 'third / 4', 'third / 40', 'Requires: one')
    fork.save()
    (fork.root / 'tools').mkdir()
    for name in ['.gitignore', 'pyproject.toml', 'requirements-dev.txt']:
        shutil.copy(root / name, fork.root)
    (fork.root / 'tools' / 'patches').mkdir()
    shutil.copy(root / 'tools/patches/base.py', fork.root / 'tools/patches')
    git(fork.root, 'init', '--quiet')
    WorkTree(fork.root, fork.root).commit('Start')
    return fork


def newer(project, *edits, path='layer.py'):
    text = project.base.files['layer.py'].decode()
    for old, new in [('class', '# Moved on.\nclass'), *edits]:
        text = text.replace(old, new)
    return Release('pyg-nightly', '3.0', Base({path: text.encode()}))


def run(project, release):
    lines = []
    try:
        for line in rebase(project.root, project.base, release):
            lines.append(line)
    except ForkError as error:
        lines.append(f'error: {error}')
    return '\n'.join(lines)


def rebased(project, release, path='layer.py'):
    assert not git(project.root, 'status', '--porcelain')
    git(project.root, 'checkout', '--quiet', 'rebase/3.0')
    patches = load_patches(project.root)
    return apply_patches(release.base, patches)[path].decode()


@pytest.mark.parametrize('path', ['layer.py', 'renamed.py'])
def test_the_patches_and_the_pins_move_on_a_branch(project, path):
    release, before = newer(project, path=path), project.patch_text('one')
    assert run(project, release).startswith("The branch 'rebase/3.0'")
    assert project.patch_text('one') == before
    assert 'exists already' in run(project, release)

    text = rebased(project, release, path)
    assert all(part in text for part in ('Moved on', 'x + 10', 'third / 40'))
    pins = runpy.run_path(str(project.root / 'tools/patches/base.py'))
    assert pins['REQUIREMENT'] == 'pyg-nightly===3.0'
    assert pins['DIGEST'] == tree_digest(release.base.files)
    assert 'pyg-nightly===3.0' in (project.root / 'pyproject.toml').read_text()


def test_a_patch_that_upstream_took_is_dropped(project):
    release = newer(project, ('x + 1', 'x + 10'))
    assert 'empty: one' in run(project, release)
    assert 'third / 40' in rebased(project, release)
    assert [patch.name for patch in load_patches(project.root)] == ['two']
    assert not (project.root / 'test' / 'test_one.py').exists()


def test_each_conflict_is_named_until_it_is_resolved(project):
    release = newer(project, ('x + 1', 'y + 1'), ('/ 4', '// 4'))
    work = WorkTree(project.root, project.root / '.rebase')

    def resolve(report, line):
        path = work.path / 'torch_geometric' / 'layer.py'
        head, _, rest = path.read_text().partition('<<<<<<<')
        tail = rest.partition('>>>>>>>')[2].partition('\n')[2]
        path.write_text(f'{head}        {line}\n{tail}')
        command = report.partition('(git ')[2].partition(')')[0]
        work.git(*IDENTITY, *command.split(), '--no-gpg-sign')

    report = run(project, release)
    assert 'conflict: one in' in report and 'conflict: two in' in report
    resolve(report, 'first = y + 10')
    report = run(project, release)
    assert 'conflict: one' not in report and 'conflict: two' in report
    resolve(report, 'fourth = third // 40')

    assert 'error' not in run(project, release)
    text = rebased(project, release)
    assert 'y + 10' in text and 'third // 40' in text and '<<<' not in text
    assert 'third' not in project.patch_text('one')


def test_a_file_that_upstream_deleted_is_a_conflict(project):
    release = Release('pyg-nightly', '3.0', Base({'other.py': b'pass\n'}))
    report = run(project, release)
    assert 'conflict: one in torch_geometric/layer.py' in report
    assert not git(project.root, 'branch', '--list', 'rebase/*')


@pytest.mark.parametrize('command', ['checkout', 'cherry-pick', 'clone'])
def test_an_interrupted_rebase_goes_on(project, monkeypatch, command):
    release, real = newer(project), subprocess.run

    def interrupt(args, **kwargs):
        result = real(args, **kwargs)
        if command in args:
            raise KeyboardInterrupt
        return result

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(subprocess, 'run', interrupt)
        run(project, release)
    assert 'error' not in run(project, release)
    text = rebased(project, release)
    assert 'x + 10' in text and 'third / 40' in text


def test_another_rebase_and_uncommitted_work_are_left_alone(project):
    release = newer(project, ('x + 1', 'y + 1'))
    run(project, release)
    assert 'holds a rebase' in run(project, release._replace(version='4.0'))
    (project.root / 'patches' / 'one.patch').unlink()
    assert 'uncommitted changes' in run(project, release)


def test_a_release_is_read_from_its_wheel(tmp_path):
    subprocess.run([
        sys.executable, '-m', 'pip', 'download', '--quiet', '--no-deps',
        '--dest', tmp_path, REQUIREMENT
    ], check=True)
    release = fetch_release(str(next(tmp_path.glob('*.whl'))))
    assert f'{release.name}==={release.version}' == REQUIREMENT
    assert release.base.files == load_base().files
    with pytest.raises(ForkError, match='no wheel'):
        fetch_release(str(tmp_path / 'absent.whl'))


def test_a_change_to_a_mirrored_function_is_named(project):
    known = digest(project.base, 'layer.py', '*')
    (project.root / LIST).write_text(f'layer.py * {known}\n')
    WorkTree(project.root, project.root).commit('Mirror it')
    report = run(project, newer(project, ('class', 'import os\nclass')))
    assert 'mirror: Upstream has changed layer.py' in report
    assert "error: 'make check' fails on 'rebase/3.0'" in report
