import pytest

from tools import ForkError
from tools.compat.suite import allowed_tests, report
from tools.git import git
from tools.patches.export import NotNeeded, export

WHO = ('-c', 'user.name=test', '-c', 'user.email=')


@pytest.fixture
def upstream(fork, tmp_path):
    fork.add_patch('one', 'x + 1', 'x + 10')
    fork.add_patch('two', 'third / 4', 'third / 40', 'Requires: one')
    fork.save()

    def make(old='class Layer', new='# Moved on.\nclass Layer'):
        folder = tmp_path / 'upstream'
        (folder / 'torch_geometric').mkdir(parents=True)
        (folder / 'torch_geometric' / 'layer.py').write_text(
            fork.base.files['layer.py'].decode().replace(old, new))
        (folder / 'CHANGELOG.md').write_text('### Fixed\n\n### Security\n')
        git(folder, 'init', '--quiet')
        git(folder, 'add', '--all')
        git(folder, *WHO, 'commit', '--no-gpg-sign', '-m', 'Start')
        return folder

    return make


@pytest.mark.parametrize('branch', [None, 'fix'])
def test_a_patch_travels_with_what_it_requires(fork, upstream, branch):
    folder = upstream()
    files = export(fork.root, fork.base, 'two', folder, branch)
    if branch is None:
        git(folder, *WHO, 'am', '-3', *files.splitlines())
    else:
        git(folder, 'checkout', branch)
    text = (folder / 'torch_geometric' / 'layer.py').read_text()
    assert all(part in text for part in ('Moved on', 'x + 10', 'third / 40'))
    assert (folder / 'test' / 'test_one.py').exists()
    assert (folder / 'CHANGELOG.md').read_text() == (
        '### Fixed\n\n- Fixed two\n- Fixed one\n\n### Security\n')


@pytest.mark.parametrize('new, error, match', [
    ('x + 10', NotNeeded, 'no longer needs patches/one'),
    ('x + 7', ForkError, 'one.patch conflicts .*layer.py'),
])
def test_what_upstream_changed_is_named(fork, upstream, new, error, match):
    with pytest.raises(error, match=match):
        export(fork.root, fork.base, 'one', upstream('x + 1', new), None)


@pytest.mark.parametrize('has_it', [True, False])
def test_a_patch_takes_the_place_of_a_commit_that_it_supersedes(
        fork, upstream, has_it):
    folder = upstream()
    path = folder / 'torch_geometric' / 'layer.py'
    path.write_text(path.read_text().replace('n fourth', 'n +fourth'))
    (folder / 'NOTES').write_text('Not in the patch.')
    git(folder, 'add', '--all')
    git(folder, *WHO, 'commit', '--no-gpg-sign', '-m', 'Their own fix')
    commit = git(folder, 'rev-parse', 'HEAD').decode().strip()
    if not has_it:
        git(folder, 'reset', '--hard', 'HEAD~')
    fork.add_patch('three', 'return fourth', 'return -fourth',
                   f'Supersedes: {commit}')
    fork.save()

    file = export(fork.root, fork.base, 'three', folder, None)
    git(folder, *WHO, 'am', '-3', file)
    assert path.read_text(
    ) == '# Moved on.\n' + fork.base.files['layer.py'].decode().replace(
        'return fourth', 'return -fourth')
    assert (folder / 'NOTES').exists() == has_it


def test_only_listed_tests_may_stop_passing(root):
    listed = 'nn/aggr/test_lstm.py::test_lstm_aggregation'
    for test, status in [(f'{listed}[cpu]', 0), ('test_other.py::test', 1)]:
        assert report({test: 'passed'}, {test: 'failed'}, allowed_tests(root),
                      {}) == status


@pytest.mark.parametrize('device, status', [('cuda:0', 0), ('cpu', 1)])
def test_a_row_for_cuda_excuses_no_other_device(root, device, status):
    test = f'utils/test_spmm.py::test_spmm_reduce[min-{device}]'
    assert report({test: 'passed'}, {test: 'failed'}, allowed_tests(root),
                  {}) == status
