"""Starts Python on stock or on the fork, with loopback only."""
import os
import shutil
import subprocess
import sys
from pathlib import Path

from tools import ForkError

SIDES = ('stock', 'fork')

# Some of upstream's code downloads, or asks whether it is online.
_LOOPBACK_ONLY = ('unshare', '--net', '--map-root-user', 'sh', '-c',
                  'ip link set lo up && exec "$@"', 'sh')


def start(side: str, arguments: list[str], folder: Path,
          log: Path) -> subprocess.Popen:
    if not all(map(shutil.which, ('unshare', 'ip'))):
        raise ForkError("This needs 'unshare' and 'ip', to keep upstream's "
                        "code off the network. Install util-linux and "
                        "iproute2.")
    (folder / 'tmp').mkdir()
    variables = {
        'PYG_STABLE': '0' if side == 'stock' else '1',
        'OMP_NUM_THREADS': '1',
        'PYTHONHASHSEED': '0',
        'MPLBACKEND': 'agg',
        'TMPDIR': str(folder / 'tmp'),
    }
    if Path(sys.prefix, 'conda-meta').is_dir():  # For its `torch.compile`.
        variables['CONDA_PREFIX'] = sys.prefix
    log.parent.mkdir(parents=True, exist_ok=True)
    with log.open('w') as file:
        return subprocess.Popen([*_LOOPBACK_ONLY, sys.executable, *arguments],
                                cwd=folder, env=os.environ | variables,
                                stdout=file, stderr=subprocess.STDOUT)


def stock_runs() -> bool:
    program = 'import torch_geometric; torch_geometric.nn.SimpleConv()'
    return subprocess.run([sys.executable, '-I', '-c', program],
                          capture_output=True, env=os.environ | {
                              'PYG_STABLE': '0'
                          }).returncode == 0
