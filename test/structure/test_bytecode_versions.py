"""The bytecode reader proves the same on each supported Python."""
import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from torch_geometric.nn.conv.fusion import recognize

CONDA = next(filter(None, map(shutil.which, ['micromamba', 'mamba', 'conda'])),
             None)

# No module of the reader needs PyTorch, so a bare Python can run it.
SCRIPT = """
import json, sys, types
package = sys.modules['recognize'] = types.ModuleType('recognize')
package.__path__ = [sys.argv[1]]
from recognize import patterns
def verdict(body):
    scope = {}
    exec('def message(self, x_j, w):\\n ' + body, scope)
    try:
        cases = patterns.prove(scope['message'].__code__)[1]
    except patterns.Unproven:
        return None
    return sorted('w' * len(case[2]) + 'e' * bool(case[3]) + case[4]
                  for case in cases)
print(json.dumps([verdict(body) for body in json.loads(sys.argv[2])]))
"""
WEIGHTS = {  # The weights, the shift and the ReLU of each branch.
    'return x_j': [''],
    'return w.view(-1, 1) * x_j': ['w'],
    'return x_j * w[:, None]': ['w'],
    'return torch.mul(x_j, w.unsqueeze(dim=-1))': ['w'],
    'return x_j if w is None else w[..., None] * x_j': ['', 'w'],
    'if w is not None:\n  x_j = x_j * w.reshape(-1)\n return x_j': ['', 'w'],
    'a, b = x_j, w\n return a * b': ['w'],
    'assert w is not None\n return w * x_j': ['w'],
    'return w.view(w.size(0), self.heads) * x_j': ['w'],
    'return x_j * w if self.training else x_j': ['', 'w'],
    'return F.relu(x_j + w, inplace=True) * w[:, 0]': ['werelu'],
    'x_j += self.lin(w)\n return self.act(x_j)': ['e.act'],
    'if w.dim() != 2:\n  raise ValueError("rank")\n return x_j + w': ['e'],
    'return x_j - w': None,
    'return x_j * 2': None,
    'return x_j * w[1:]': None,
    'return x_j * w if w.sum() > 0 else x_j': None,
    'x_j *= w\n return x_j': None,
    'self.w = w\n return x_j': None,
    'print(w)\n return x_j': None,
    'for _ in w:\n  x_j = x_j * w\n return x_j': None,
    'try:\n  return x_j * w\n except TypeError:\n  return w': None,
}


@pytest.mark.parametrize('version', [
    None, *(pytest.param(f'3.{minor}', marks=pytest.mark.builds)
            for minor in range(10, 16))
])
def test_the_verdicts(tmp_path, version):
    python = sys.executable
    if version is not None:
        if CONDA is None:
            pytest.skip('needs micromamba, mamba or conda')
        subprocess.run([
            CONDA, 'create', '--quiet', '--yes', '--prefix', tmp_path / 'env',
            '--override-channels', '--channel', 'conda-forge',
            f'python={version}'
        ], check=True)
        python = tmp_path / 'env' / 'bin' / 'python'
    folder = Path(recognize.__file__).parent
    found = subprocess.check_output(
        [python, '-I', '-B', '-c', SCRIPT, folder,
         json.dumps([*WEIGHTS])])
    assert dict(zip(WEIGHTS, json.loads(found), strict=True)) == WEIGHTS
