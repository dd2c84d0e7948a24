import subprocess
import sys

SCRIPT = """
from torch.nn import ReLU
from torch_geometric import nn, seed_everything

seed_everything(0)
print('started')
model = nn.Sequential('x, e', [(nn.SAGEConv(2, 2), 'x, e -> x'), ReLU()])
nn.to_hetero(model, (['a'], [('a', 'to', 'a')]))
"""


def test_a_seeded_script_runs_once(tmp_path):
    (tmp_path / 'train.py').write_text(SCRIPT)
    out = subprocess.check_output([sys.executable, tmp_path / 'train.py'])
    assert out.split() == [b'started']


def test_a_caller_that_cannot_be_imported():
    import torch

    from torch_geometric.nn import Sequential, SimpleConv, to_hetero

    layers = [(SimpleConv(), 'x, edge_index -> x')]
    code = compile("Sequential('x, edge_index', layers)", 'net.py', 'eval')
    model = eval(code, dict(Sequential=Sequential, layers=layers))
    link = ('v', 'to', 'v')
    x, edge_index = torch.tensor([[5.], [7.]]), torch.tensor([[0, 1], [1, 0]])
    out = to_hetero(model, (['v'], [link]))({'v': x}, {link: edge_index})
    assert out['v'].tolist() == [[7.], [5.]]
