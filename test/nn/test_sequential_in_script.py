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
