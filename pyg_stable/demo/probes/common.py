"""What several probes need."""
import importlib.util
import subprocess
import sys
from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

import torch_geometric
from pyg_stable._activate import FORK_DIR
from pyg_stable.diagnose.runtime import runtime
from torch_geometric.data import Data

DEVICE = torch.device('cuda' if torch.cuda.is_available() else 'mps' if torch.
                      backends.mps.is_available() else 'cpu')


def _load_recorder() -> Any:
    # By its path, since stock PyG has no such modules to import.
    sys.modules.setdefault('torch_geometric._torch.watch', runtime)
    path = Path(FORK_DIR, 'torch_geometric', 'testing', 'recorder.py')
    spec = importlib.util.spec_from_file_location('recorder', path)
    assert spec is not None and spec.loader is not None
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


recorder = _load_recorder()


def relative_error(out: Tensor, expected: Tensor) -> float:
    out, expected = out.detach().float(), expected.detach()
    return float((out - expected).norm() / expected.norm())


def float16(enabled: bool = True) -> torch.autocast:
    return torch.autocast(DEVICE.type, dtype=torch.float16, enabled=enabled)


def make_scaler() -> torch.amp.GradScaler:
    """Returns the scaler that a user of the imported PyG would take."""
    if hasattr(torch_geometric, 'amp'):
        return torch_geometric.amp.GradScaler()
    return torch.amp.GradScaler(DEVICE.type)


def fit_nodes(model: torch.nn.Module, data: Data, epochs: int,
              scaler: torch.amp.GradScaler | None = None) -> float:
    """Trains, in float16 if given a scaler. Returns the test accuracy."""
    optimizer = torch.optim.Adam(model.parameters(), 0.01, weight_decay=5e-4)
    for _ in range(epochs):
        optimizer.zero_grad()
        with float16(enabled=scaler is not None):
            out = model(data.x, data.edge_index)
        losses = F.cross_entropy(out.float(), data.y, reduction='none')
        loss = losses.where(data.train_mask, 0).sum() / data.train_mask.sum()
        update(loss, optimizer, scaler)

    with torch.no_grad():
        guess = model.eval()(data.x, data.edge_index).argmax(dim=-1)
    return float((guess == data.y)[data.test_mask].float().mean())


def update(loss: Tensor, optimizer: torch.optim.Optimizer,
           scaler: torch.amp.GradScaler | None = None) -> None:
    if scaler is None:
        loss.backward()
        optimizer.step()
    else:
        scaler.scale(loss).backward()
        scaler.step(optimizer)
        scaler.update()


def run_in_new_process(module: str, *args: str) -> str:
    result = subprocess.run([sys.executable, '-m', module, *args], text=True,
                            capture_output=True)
    if result.returncode != 0:
        raise RuntimeError(result.stderr.strip().rpartition('\n')[2])
    return result.stdout
