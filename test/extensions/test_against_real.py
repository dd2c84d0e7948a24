"""The built-in extensions beside the real ones, where these are installed."""
import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch
import torch_cluster
import torch_sparse
from extension_calls import CALLS

pytestmark = pytest.mark.skipif(
    any(hasattr(x, 'is_built_in') for x in (torch_cluster, torch_sparse)),
    reason='needs the real extensions: use SETUP=oldest')
HERE = Path(__file__).parent


def python(*args, built_in):
    choice = {'PYG_STABLE_EXTENSIONS': 'built-in' * built_in}
    result = subprocess.run([sys.executable, *args], env=os.environ | choice,
                            text=True, capture_output=True)
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.fixture(scope='module')
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp('results')
    for name in ['real', 'ours']:
        python(HERE / 'extension_calls.py', folder / name,
               built_in=name == 'ours')
    return folder


def assert_same(ours, real, name):
    if isinstance(real, list):
        for pair in zip(ours, real, strict=True):
            assert_same(*pair, name)
    elif isinstance(real, str):
        assert ours == real, name
    else:
        torch.testing.assert_close(ours, real, msg=lambda x: f'{name}: {x}')


def test_values_gradients_signatures_and_pickles(folder):
    (real, declared), (ours, offered) = (torch.load(folder / name,
                                                    weights_only=False)
                                         for name in ['real', 'ours'])
    for name in CALLS:
        assert not isinstance(ours[name], Exception), name
        if isinstance(real[name], Exception):  # Entries that are vectors.
            assert 'set_diag' in name
        else:
            assert_same(ours[name], real[name], name)

    for name, arguments in declared.items():
        for (key, default), own in zip(arguments, offered[name], strict=False):
            assert key == own[0], name
            assert 'empty' in default or eval(default) == eval(own[1]), name
        assert len(offered[name]) >= len(arguments), name

    check = ('import sys, torch\n'
             'a, b = (torch.load(x, weights_only=False) for x in sys.argv[1:])'
             '\nassert a == b and vars(a.storage).keys() == '
             'vars(b.storage).keys()\n'
             'assert torch.equal(a.t() @ torch.eye(9).double(), '
             'b.to_dense().t())')
    for built_in in [False, True]:
        python('-c', check, *folder.glob('*.matrix'), built_in=built_in)


def test_the_built_in_ones_on_this_pytorch():
    python('-m', 'pytest', '-q', '-pno:cacheprovider', HERE, built_in=True)
