"""What a reviewer sees: diffs, findings of ruff and changed mirrors."""
from tools.git import IDENTITY, git
from tools.patches.base import Base, load_base
from tools.patches.diff import commit_diff, patch_diff
from tools.patches.lint import lint_patches
from tools.patches.mirrors import find_changed_mirrors
from tools.patches.patch import Hunk, Patch, load_patches, place_digest, render

BASE = Base({'a.py': b'import os\nx = 1\ny = 2\n'}, '', '')


def write(root, line):
    hunk = Hunk('a.py', 1, 2, '', place_digest(BASE.lines('a.py'), 1, 2),
                [line])
    for path, text in [('patches/all/one.patch',
                        render(Patch('one', 'One', hunks=[hunk]))),
                       ('torch_geometric/b.py', '')]:
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(text)


def changes(diff):
    return [line for line in diff if line[0] in '+-' and line[1] not in '+-']


def test_a_diff_shows_the_removed_lines(tmp_path):
    write(tmp_path, 'x = 3')
    patches = load_patches(tmp_path)
    assert changes(patch_diff(tmp_path, BASE, patches,
                              patches[0])) == ['-x = 1', '+x = 3']

    git(tmp_path, 'init')
    git(tmp_path, 'add', '.')
    git(tmp_path, *IDENTITY, 'commit', '-m', 'One')
    write(tmp_path, 'x = 4')
    assert changes(commit_diff(tmp_path, BASE, 'HEAD')) == ['-x = 3', '+x = 4']


def test_ruff_sees_our_lines_and_not_upstreams(tmp_path):
    write(tmp_path, 'x = 3')
    assert lint_patches(tmp_path, BASE) == []
    write(tmp_path, 'x = z')
    assert lint_patches(tmp_path, BASE) == ['a.py:2: F821 Undefined name `z`']


def test_a_change_to_a_mirrored_function_is_named(root):
    base, path = load_base(), 'nn/conv/gat_conv.py'

    def after(old, new):
        assert old in base.files[path]
        files = base.files | {path: base.files[path].replace(old, new)}
        return find_changed_mirrors(root, Base(files, '', ''))

    assert after(b'Runs the forward pass', b'Does the forward pass') == []
    problem, = after(b'F.leaky_relu(', b'self.activation(')
    assert f'GATConv.edge_update in {path}' in problem
