"""The next PyTorch may drop any private name."""
import subprocess
import sys

import pytest

WITHOUT_A_NAME = """
import sys, warnings, torch._dynamo
from unittest import mock
holder, _, name = sys.argv[1].rpartition('.')
with warnings.catch_warnings(record=True) as caught:
    warnings.simplefilter('always')
    with mock.patch(sys.argv[1]):  # PyTorch gets it back for its own use.
        delattr(eval(holder), name)
        from torch_geometric import _ops, backend, nn
        setattr(eval(holder), name, None)
    backend.use_fused_message_passing, notes = True, []
    edges = torch.ones(40, 40).nonzero().t()
    with _ops.listen(notes.append):
        out = nn.SimpleConv()(torch.ones(40, 4), edges)
        nn.GCNConv(4, 4)(out, edges).sum().backward()
    assert nn.knn_graph(torch.rand(5, 2), 2).shape == (2, 10)
assert (out == 40).all() and {note.taken for note in notes} == {'plain'}
assert sum(name in str(warning.message) for warning in caught) == 1
"""


@pytest.mark.parametrize(
    'name', ['torch._C._len_torch_function_stack', 'torch._foreach_add'])
def test_without_a_name_plain_operations_run_with_one_warning(name):
    subprocess.run([sys.executable, '-c', WITHOUT_A_NAME, name], check=True)
