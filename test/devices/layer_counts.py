"""Measures each sample of the layer contract on the simulated device.

As a script it prints the results as JSON, on stock too.
"""
import dataclasses
import json
import operator
import sys
import types
import warnings
from pathlib import Path

import torch
from simulation import CUDA, cuda_autocast, simulated_cuda

import torch_geometric
from pyg_stable.checks.layer.measure import deterministic, step

sys.path.append(str(Path(__file__).parents[1] / 'contract'))
if not hasattr(torch_geometric, 'amp'):  # Some samples pick rows with it.
    sys.modules['torch_geometric._lookup'] = types.SimpleNamespace(
        take=operator.getitem)

from contract_samples import SAMPLES  # noqa: E402


def synchronisations(device, subject):
    """Of a training step, on a graph that was seen before."""
    layer, graphs = subject.build(), subject.graphs.ordinary()
    step(subject, layer, graphs)
    with device.counting() as counts:
        step(subject, layer, graphs)
    return counts.synchronisations


def synchronisations_under_flag(device, subject):
    with deterministic():
        return synchronisations(device, subject)


def _dtype(subject, graphs):
    layer = subject.build()
    with torch.autocast('cuda'):
        return str(subject.output(layer, graphs).dtype)


def dtype_from_float32(device, subject):
    return _dtype(subject, subject.graphs.ordinary())


def dtype_from_float16(device, subject):
    """As a layer gets its features after a linear one."""
    graphs = subject.graphs.ordinary()
    return _dtype(subject, graphs.replace(x=graphs.x.half()))


MEASURES = (synchronisations, synchronisations_under_flag, dtype_from_float32,
            dtype_from_float16)


def measure_all():
    """A measure that raises is left out, since stock fails some."""
    results = {name: {} for name in SAMPLES}
    with cuda_autocast(), simulated_cuda() as device:
        for name, subject in SAMPLES.items():
            subject = dataclasses.replace(subject, device=CUDA)
            for measure in MEASURES:
                try:
                    results[name][measure.__name__] = measure(device, subject)
                except Exception as error:
                    print(name, measure.__name__, repr(error), file=sys.stderr)
    return results


if __name__ == '__main__':
    warnings.simplefilter('ignore')
    print(json.dumps(measure_all()))
