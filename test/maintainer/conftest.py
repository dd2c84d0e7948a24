import pytest

from tools.patches.base import Base
from tools.patches.save import save
from tools.patches.worktree import WorkTree

LAYER = b'''\
class Layer:
    def forward(self, x):
        first = x + 1
        second = first * 2
        third = second - 3
        fourth = third / 4
        return fourth
'''


class Fork:
    """A repository over a one-file base, and a maintainer who works on it."""
    def __init__(self, root):
        self.root = root
        self.base = Base({'layer.py': LAYER})
        self.work = WorkTree(root)
        self.work.lay_out(self.base)

    def write(self, path, text):
        (self.work.path / path).parent.mkdir(parents=True, exist_ok=True)
        (self.work.path / path).write_text(text)

    def edit(self, old, new):
        path = 'torch_geometric/layer.py'
        text = (self.work.path / path).read_text()
        assert old in text
        self.write(path, text.replace(old, new))

    def commit(self, *args):
        self.work.git('add', '--all')
        self.work.git('-c', 'user.name=test', '-c', 'user.email=', 'commit',
                      '--no-gpg-sign', *args)

    def add_patch(self, name, old, new, *trailers):
        self.edit(old, new)
        self.write(f"test/test_{name.rpartition('/')[2]}.py", 'assert True\n')
        lines = [
            f'Fix {name}', '', 'Why.', '', 'Upstream: ready',
            f'Changelog: Fixed {name}'
        ]
        self.commit('-m', '\n'.join([*lines, *trailers, f'Patch: {name}']))

    def save(self):
        return save(self.work, self.base)

    def patch_text(self, name):
        return (self.root / 'patches' / f'{name}.patch').read_text()


@pytest.fixture
def fork(tmp_path):
    return Fork(tmp_path)
