import dataclasses

import pytest

from tools import ForkError
from tools.patches.assemble import apply_patches, assemble, verify_base
from tools.patches.base import Base, load_base
from tools.patches.check import find_problems
from tools.patches.patch import load_patches


@pytest.fixture
def patched(fork):
    fork.add_patch('fixes/one', 'x + 1', 'x + 5')
    fork.save()
    return fork


def test_a_changed_place_names_the_patch(patched):
    text = patched.base.files['layer.py'].replace(b'* 2', b'* 3')
    with pytest.raises(ForkError, match='one.patch does not apply to layer'):
        assemble(patched.root, Base({'layer.py': text}))


def test_a_change_elsewhere_in_the_real_base_is_refused(root):
    base, path = load_base(), 'utils/_softmax.py'
    verify_base(base, load_patches(root))

    files = base.files | {path: base.files[path] + b'\n\npass'}
    changed = dataclasses.replace(base, files=files, altered=[path])
    with pytest.raises(ForkError, match='softmax-stability.patch'):
        verify_base(changed, load_patches(root))


def test_an_overlap_names_both_patches(patched):
    copy = patched.root / 'patches' / 'two.patch'
    copy.write_text(patched.patch_text('fixes/one'))
    with pytest.raises(ForkError, match='one.patch.*two.patch.*overlap'):
        apply_patches(patched.base, load_patches(patched.root))


@pytest.mark.parametrize('old,new,message', [
    ('Changelog:', 'Requires: gone\nChangelog:', "'gone', but there is no"),
    ('Changelog:', 'Requires: one\nChangelog:', 'requires itself'),
    ('@@ replace', '@@ swap', r'one.patch:\d+: cannot read'),
])
def test_a_damaged_patch_is_named(patched, old, new, message):
    path = patched.root / 'patches' / 'fixes' / 'one.patch'
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(ForkError, match=message):
        load_patches(patched.root)


def test_a_complete_patch_has_no_problem(patched):
    assert find_problems(patched.root, patched.base) == []


@pytest.mark.parametrize('module,message', [
    ('import pyg_stable\n', 'imports pyg_stable'),
    ('def (\n', 'not valid Python'),
    ('second = first * 2\nthird = second - 3\nfourth = third / 4\n',
     "retypes lines of upstream's layer.py"),
])
def test_a_module_that_cannot_go_upstream(patched, module, message):
    patched.write('torch_geometric/helper.py', module)
    patched.commit('--fixup', 'HEAD')
    patched.save()
    problem, = find_problems(patched.root, patched.base)
    assert 'helper.py' in problem and message in problem


def test_reindenting_counts_as_retyping(fork):
    body = fork.base.files['layer.py'].decode().split('x):\n')[1]
    indented = ''.join(f'    {line}' for line in body.splitlines(True))
    fork.add_patch('fixes/guard', body, f'        if x:\n{indented}')
    fork.save()
    problem, = find_problems(fork.root, fork.base)
    assert 'guard.patch' in problem and 'retypes' in problem


def test_a_bare_commit_is_incomplete(fork):
    fork.edit('x + 1', 'x + 5')
    fork.commit('-m', 'Add five')
    fork.save()
    problems = ' '.join(find_problems(fork.root, fork.base))
    for gap in ['does not say why', "no 'Changelog:'", 'has no test']:
        assert gap in problems
