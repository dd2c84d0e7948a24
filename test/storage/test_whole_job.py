"""The example, on two ranks, with and without a kill in its first epoch."""
import os
import socket
import subprocess
import sys

import psutil
import pytest
import torch

import pyg_stable
from torch_geometric.data import Data
from torch_geometric.loader import DataLoader


def start(root, folder):
    with socket.create_server(('127.0.0.1', 0)) as server:
        port = server.getsockname()[1]
    return subprocess.Popen([
        sys.executable, '-m', 'torch.distributed.run', '--nproc-per-node=2',
        '--master-addr=127.0.0.1', f'--master-port={port}',
        root / 'examples' / 'tables_to_predictions.py', '--folder', folder
    ], cwd=folder.parent, env=os.environ | {'GLOO_SOCKET_IFNAME': 'lo'},
                            stdout=subprocess.PIPE, text=True)


def finish(job):
    lines = job.communicate(timeout=600)[0].splitlines()
    assert job.returncode == 0
    return lines


@pytest.mark.skipif(sys.platform != 'linux', reason="names the device 'lo'")
def test_a_killed_job_ends_with_the_same_weights(root, tmp_path):
    parquet = pytest.importorskip('pyarrow.parquet')
    whole = finish(start(root, tmp_path / 'whole'))

    job = start(root, tmp_path / 'killed')
    assert [job.stdout.readline().strip() for _ in range(3)] == whole[:3]
    for process in [*psutil.Process(job.pid).children(True), job]:
        process.kill()
    job.communicate()
    rest = finish(start(root, tmp_path / 'killed'))
    assert 1 < len(rest) <= len(whole) - 3 and rest == whole[-len(rest):]

    first, second = (torch.load(tmp_path / name / 'checkpoint.pt')['model']
                     for name in ('whole', 'killed'))
    assert all(first[key].equal(second[key]) for key in first)
    table = parquet.read_table(tmp_path / 'killed' / 'predictions.parquet')
    assert table['name'].to_pylist() == [f'user-{i}' for i in range(4000)]


GRAPHS = [Data(x=torch.tensor([float(i)])) for i in range(7)]


@pytest.mark.parametrize('count', range(4))
def test_a_seeded_loader_goes_on(count):
    def make(**options):
        return pyg_stable.SeededLoader(GRAPHS, 3, shuffle=True, **options)

    def epoch(batches):
        return [batch.x.tolist() for batch in batches]

    first, second = make(), make(num_workers=1)
    epoch(first)
    batches = iter(first)
    for _ in range(count):
        next(batches)
    second.load_state_dict(first.state_dict())
    assert [epoch(second), epoch(second)] == [epoch(batches), epoch(first)]


@pytest.mark.filterwarnings('ignore')
@pytest.mark.parametrize('batch_size, steps', [(3, 3), (2, 4)])
def test_lightning_resumes_with_a_whole_epoch(tmp_path, batch_size, steps):
    lightning = pytest.importorskip('lightning')
    seen = []

    class Model(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.weight = torch.nn.Parameter(torch.ones(1))

        def training_step(self, batch):
            seen.append(self.current_epoch)
            return (self.weight * batch.x).sum()

        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters(), 0.1)

    def fit(epochs, size, **options):
        lightning.Trainer(max_epochs=epochs, default_root_dir=tmp_path,
                          logger=False, enable_progress_bar=False,
                          accelerator='cpu').fit(
                              Model(), DataLoader(GRAPHS, size, True),
                              **options)

    fit(1, 3)
    fit(2, batch_size, ckpt_path=next(tmp_path.rglob('*.ckpt')))
    assert seen == [0] * 3 + [1] * steps
