"""Trains each layer for a few steps, and prints its weights' digest and waits.

Usage: python -m benchmark.gpu_probe SYSTEM DEVICE
"""
import hashlib
import json
import sys
import warnings
from typing import Any

import torch

from benchmark import systems
from benchmark.cases import LAYERS

NODES, EDGES, CHANNELS, STEPS = 5_000, 400_000, 128, 3


def probe(system: systems.System, name: str, device: str) -> dict[str, Any]:
    torch.manual_seed(0)
    layer = system.layer(name, CHANNELS, CHANNELS).to(device)
    optimizer = torch.optim.SGD(layer.parameters(), lr=0.01)
    x = torch.randn(NODES, CHANNELS).to(device)
    edges = (torch.rand(2, EDGES)**3 * NODES).long().to(device)  # With hubs.

    for _ in range(STEPS):  # The last one counts, since it finds its plans.
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter('always')
            _warn_of_waits(device, 'warn')
            optimizer.zero_grad()
            layer(x.detach().requires_grad_(), edges).tanh().mean().backward()
            optimizer.step()
            _warn_of_waits(device, 'default')

    weights = torch.nn.utils.parameters_to_vector(layer.parameters())
    values = weights.detach().cpu().numpy().tobytes()
    return {
        'digest': hashlib.sha256(values).hexdigest(),
        'waits':
        sum('called a synchronizing' in str(w.message) for w in caught),
    }


def _warn_of_waits(device: str, mode: str) -> None:
    if device == 'cuda':
        torch.cuda.set_sync_debug_mode(mode)


if __name__ == '__main__':
    chosen = systems.load(sys.argv[1])
    print(json.dumps({n: probe(chosen, n, sys.argv[2]) for n in LAYERS}))
