import pytest

from tools import ForkError
from tools.patches.check import find_problems
from tools.patches.export import names_in
from tools.patches.patch import load_patches


def add(fork, full_name, old, new, *trailers):
    fork.edit(old, new)
    fork.write(f"test/test_{full_name.rpartition('/')[2]}.py", 'pass\n')
    fork.commit('-m', '\n'.join([
        f'Fix {full_name}', '', 'Why.', '', 'Changelog: Fixed', *trailers,
        f'Patch: {full_name}'
    ]))  # yapf: disable


def test_folders_and_fields_survive_a_round_trip(fork):
    add(fork, 'maths/sums/one', 'x + 1', 'x + 2', 'Upstream: not ready: slow')
    add(fork, 'maths/two', 'third / 4', 'third / 5', 'Upstream: ready')
    assert 'patches/maths/sums/one.patch' in fork.save()
    fork.work.lay_out(fork.base)
    assert fork.save() == [] and find_problems(fork.root, fork.base) == []

    patches = load_patches(fork.root)
    assert patches[0].upstream == 'not ready: slow'
    assert names_in(patches, 'maths') == ['one', 'two']
    for name in ['one', 'sums', 'maths/sums/', 'maths/sums/one']:
        assert names_in(patches, name) == ['one']
    with pytest.raises(ForkError, match="no patch named 'math'"):
        names_in(patches, 'math')


def test_a_patch_needs_a_folder_a_status_and_what_it_imports(fork):
    fork.write('torch_geometric/_helper.py', 'ONE = 1\n')
    add(fork, 'base/helper', 'x + 1', 'x + 2', 'Upstream: ready')
    add(fork, 'user', '        return fourth',
        '        from torch_geometric._helper import ONE\n        return ONE')
    fork.save()
    status, folder, required = find_problems(fork.root, fork.base)
    assert "'Upstream: ready'" in status and 'no folder' in folder
    assert "Add 'Requires: helper'" in required


def test_two_folders_cannot_share_a_name(fork):
    add(fork, 'maths/one', 'x + 1', 'x + 2')
    fork.save()
    text = fork.patch_text('maths/one')
    (fork.root / 'patches' / 'one.patch').write_text(text)
    with pytest.raises(ForkError, match='have one name'):
        load_patches(fork.root)
