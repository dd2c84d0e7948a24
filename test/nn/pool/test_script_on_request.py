import subprocess
import sys

import pytest
import torch

from torch_geometric.nn.pool.select import SelectOutput

# A new process each, since TorchScript remembers what it has compiled.
EAGER = """
import os
import traceback

import torch

compilers = {'_jit_script_compile', '_jit_script_class_compile',
             '_create_function_from_trace'}
callers, inside_torch = [], torch.__path__[0] + os.sep

def watch(name, compiler):
    def watched(*args, **kwargs):
        # Extensions such as `torch_sparse` script their own functions.
        frames = [frame.filename for frame in traceback.extract_stack()[:-1]]
        caller = [f for f in frames if not f.startswith(inside_torch)][-1]
        if 'torch_geometric' in caller:
            callers.append(caller)
        return compiler(*args, **kwargs)
    setattr(torch._C, name, watched)

for name in compilers:
    watch(name, getattr(torch._C, name))

from torch_geometric.nn import GATConv, TopKPooling, TransformerConv

x, edge_index = torch.randn(3, 4), torch.tensor([[0, 1], [1, 2]])
for layer in [GATConv(4, 4), TransformerConv(4, 4), TopKPooling(4)]:
    layer(x, edge_index)
assert callers == [], callers
"""

SCRIPTED = """
import io

import torch

from torch_geometric.nn import TopKPooling

x, edge_index = torch.randn(4, 4), torch.tensor([[0, 1, 2], [1, 2, 3]])
pool = TopKPooling(4)
file = io.BytesIO()
torch.jit.save(torch.jit.script(pool), file)
file.seek(0)
assert torch.allclose(torch.jit.load(file)(x, edge_index)[0],
                      pool(x, edge_index)[0])
"""


@pytest.mark.parametrize('program', [
    EAGER,
    pytest.param(
        SCRIPTED, marks=pytest.mark.skipif(not hasattr(torch.jit, 'script'),
                                           reason='needs TorchScript'))
], ids=['eager', 'scripted'])
def test_torchscript_runs_only_on_request(program):
    result = subprocess.run([sys.executable, '-c', program],
                            capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


def test_pooling_outputs_still_print_and_compare():
    index = torch.tensor([0])
    out = SelectOutput(index, 2, index, 1)
    assert repr(out) == ('SelectOutput(node_index=tensor([0]), num_nodes=2, '
                         'cluster_index=tensor([0]), num_clusters=1, '
                         'weight=None)')
    assert out == SelectOutput(index, 2, index, 1)
    assert out != SelectOutput(index, 3, index, 1)
    assert out != 'out'
