"""Writes the names of the public modules that this PyG can script, or
that `torch.fx` can trace.
"""
import inspect
import json
import sys
import warnings

import torch

from torch_geometric import nn


def build(cls):
    """A required argument is 2, unless its name asks for something else."""
    network = torch.nn.Linear(2, 2)
    special = dict(nn=network, gate_nn=network, conv=None, alpha=0.5,
                   mode='cat', aggrs=['sum'], aggregators=['sum'],
                   scalers=['identity'], deg=torch.ones(3), first_aggr=True)
    return cls(
        **{
            name: special.get(name, 2)
            for name, parameter in inspect.signature(cls).parameters.items()
            if parameter.default is parameter.empty
            and parameter.kind is parameter.POSITIONAL_OR_KEYWORD
        })


RECORDERS = {
    'script': torch.jit.script,
    'fx in training': torch.fx.symbolic_trace,
    'fx': lambda module: torch.fx.symbolic_trace(module.eval()),
}


def is_recorded(cls, record):
    try:
        record(build(cls))
    except Exception:
        return False
    return True


if __name__ == '__main__':
    warnings.simplefilter('ignore')
    names = [
        f'{name}, {way}' for name, cls in vars(nn).items()
        if inspect.isclass(cls) and issubclass(cls, torch.nn.Module)
        for way, record in RECORDERS.items() if is_recorded(cls, record)
    ]
    with open(sys.argv[1], 'w') as file:
        json.dump(names, file)
