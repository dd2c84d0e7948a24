import pytest

from tools import ForkError
from tools.patches.assemble import apply_patches
from tools.patches.patch import load_patches


def test_an_edit_becomes_a_patch_without_context(fork):
    fork.add_patch('sign', 'x + 1', 'x - 1')
    assert fork.save() == ['patches/sign.patch', 'test/test_sign.py']

    text = fork.patch_text('sign')
    assert '@@ replace 3 in Layer.forward [' in text
    assert text.endswith('\n+        first = x - 1\n')
    assert 'second' not in text and 'x + 1' not in text


def test_patches_survive_a_round_trip(fork):
    fork.add_patch('zero', 'x + 1', 'x + 1\n        x = 0')
    fork.add_patch('cut', '        fourth = third / 4\n', '', 'Requires: zero')
    edited = (fork.work.path / 'torch_geometric' / 'layer.py').read_bytes()
    fork.save()

    patches = load_patches(fork.root)
    assert [patch.name for patch in patches] == ['zero', 'cut']
    assert apply_patches(fork.base, patches) == {'layer.py': edited}
    fork.work.lay_out(fork.base)
    assert fork.save() == []


def test_a_new_patch_rewrites_no_other(fork):
    fork.add_patch('late', 'third / 4', 'third / 8')
    fork.save()
    fork.add_patch('early', 'class Layer:', 'import os\nclass Layer:')
    assert fork.save() == ['patches/early.patch', 'test/test_early.py']


def test_a_fixup_joins_its_patch(fork):
    fork.add_patch('one', 'x + 1', 'x + 5')
    fork.add_patch('two', 'third / 4', 'third / 8')
    fork.save()
    fork.edit('x + 5', 'x + 6')
    fork.commit('--fixup', 'HEAD~')
    assert fork.save() == ['patches/one.patch']
    assert 'x + 6' in fork.patch_text('one')


def test_a_dropped_commit_removes_its_files(fork):
    fork.add_patch('one', 'x + 1', 'x + 5')
    fork.save()
    fork.work.git('reset', '--hard', 'base')
    fork.save()
    assert not (fork.root / 'patches' / 'one.patch').exists()
    assert not (fork.root / 'test' / 'test_one.py').exists()


def test_overlapping_commits_save_nothing(fork):
    fork.add_patch('one', 'x + 1', 'x + 5')
    fork.add_patch('two', 'x + 5', 'x + 6')
    with pytest.raises(ForkError, match="'two' and 'one' overlap"):
        fork.save()
    assert not (fork.root / 'patches').exists()


def test_unsaved_work_is_never_lost(fork):
    fork.edit('x + 1', 'x + 5')
    with pytest.raises(ForkError, match='uncommitted edits'):
        fork.save()
    with pytest.raises(ForkError, match='not saved'):
        fork.work.lay_out(fork.base)
    fork.commit('-m', 'Add five')
    with pytest.raises(ForkError, match='not saved'):
        fork.work.lay_out(fork.base)
    assert fork.save() == ['patches/add-five.patch']


def test_an_edit_in_the_repository_is_never_overwritten(fork):
    fork.add_patch('one', 'x + 1', 'x + 5')
    fork.save()
    test = fork.root / 'test' / 'test_one.py'
    test.write_text('ours')
    assert fork.save() == []

    fork.write('test/test_one.py', 'theirs')
    fork.commit('--fixup', 'HEAD')
    with pytest.raises(ForkError, match='test_one.py was changed both'):
        fork.save()
    assert test.read_text() == 'ours'


def test_independent_patches_add_imports_at_one_point(fork):
    fork.add_patch('one', 'class Layer',
                   'from b import (\n    y,\n)\nclass Layer')
    fork.edit('from b', 'from a import x\nfrom b')
    fork.add_patch('two', 'class Layer', 'from c import z\nclass Layer')
    fork.save()
    fork.work.lay_out(fork.base)
    text = (fork.work.path / 'torch_geometric' / 'layer.py').read_text()
    assert text.startswith('from a import x\nfrom b import (\n    y,\n)\n'
                           'from c import z\nclass Layer')
    assert 'Requires' not in fork.patch_text('two')


def test_a_line_stays_above_another_patchs_replacement(fork):
    fork.add_patch('one', 'second = first * 2', 'second = first * 5')
    fork.add_patch('two', 'x + 1\n', 'x + 1\n        first += 1\n')
    fork.save()
    assert '@@ insert after 3 ' in fork.patch_text('two')
