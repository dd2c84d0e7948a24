"""Runs layers with one thing replaced, or called in one unusual way.

Usage: python tampering.py FOLDER stock|fused|plain

On stock it finds what each layer in FOLDER/layers.json calls, and tries each
in turn. The fork then takes the same turns. Each writes its results to FOLDER.
"""
import functools
import inspect
import json
import os
import random
import sys
import warnings
from pathlib import Path
from unittest import mock

import generated_calls
import torch
import torch.nn.functional as F
from torch.nn.modules.module import register_module_forward_hook
from torch.utils._pytree import tree_leaves, tree_map

import torch_geometric
from torch_geometric import EdgeIndex, Index

TENSORS = ('x', 'edge_index', 'edge_weight', 'edge_attr', 'batch')
CLASSES = {
    'Parameter': lambda x: torch.nn.Parameter(x, x.is_floating_point()),
    'subclass': lambda x: x.as_subclass(generated_calls.Tagged),
    'index': lambda x: EdgeIndex(x) if x.dim() == 2 else Index(x),
    'negated view': lambda x: torch.complex(x, -x).conj().imag,
    'expanded': lambda x: x[:1].expand_as(x),
}


class Case:
    def __init__(self, name):
        self.subject = generated_calls.samples()[name]
        self.subject.takes('x')
        torch.manual_seed(0)
        self.layer = self.subject.build().double()
        maker = generated_calls.GraphMaker(self.subject.channels,
                                           self.subject.edge_dim or 1, 'cpu')
        graphs = maker.ordinary((7, 4, 12))
        self.graphs = graphs.replace(**{
            key: x.double().requires_grad_()
            for key, x in graphs.tensors().items() if x.is_floating_point()
        })  # yapf: disable

    def forward(self):
        torch.manual_seed(0)
        subject, layer, graphs = self.subject, self.layer, self.graphs
        out = (layer(**subject._arguments(layer, graphs))
               if subject.call is None else subject.call(layer, graphs))
        return next(x for x in tree_leaves(out) if torch.is_tensor(x))

    def leaves(self):
        tensors = self.graphs.tensors() | dict(self.layer.named_parameters())
        return {key: x for key, x in tensors.items() if x.requires_grad}

    def grads(self, loss, **options):
        return torch.autograd.grad(loss, [*self.leaves().values()],
                                   materialize_grads=True, **options)

    def run(self, between=lambda: None):
        out = self.forward()
        between()
        return [out, *self.grads(out.sin().sum())]


def calls_of(case):
    """Returns the code of each Python function, and its caller's globals."""
    found = []
    sys.setprofile(lambda frame, event, _: event == 'call' and found.append(
        (frame.f_code, frame.f_back.f_globals)))
    try:
        case.forward()
    finally:
        sys.setprofile(None)
    return found


def turns_for(name):
    try:
        case = Case(name)
        calls = calls_of(case)
    except (ImportError, RuntimeError):  # Stock cannot run it in float64.
        return
    codes = {code for code, _ in calls}
    for code, scope in calls:
        # `is_compiling` only guards hooks, which are tried by themselves.
        if (scope.get('__name__', '').startswith('torch_geometric.')
                and code.co_name != 'is_compiling'):
            for holder in (scope['__name__'], F.__name__):
                value = getattr(sys.modules[holder], code.co_name, None)
                if getattr(value, '__code__', None) is code:
                    yield 'function', holder, code.co_name
    for path, module in case.layer.named_modules():
        yield 'hook', path
        for key in dir(type(module)):
            method = getattr(type(module), key, None)
            if (inspect.isfunction(method) and not key.endswith('getattr__')
                    and inspect.unwrap(method).__code__ in codes
                    and method.__module__.startswith('torch_geometric.')):
                for place in ('instance', 'class', 'base', 'subclass'):
                    yield 'method', path, key, place
    yield 'hook', None
    for aggr in ('SumAggregation', 'MeanAggregation', 'MaxAggregation'):
        yield 'aggregation', aggr
    for key in TENSORS:
        yield from (('tensor', key, kind) for kind in CLASSES)
    yield from (('gradient', kind) for kind in ('second', 'zero', 'expanded'))
    for key in case.leaves():
        yield from (('edit', key, learned) for learned in case.leaves())


def scaled(out):
    return tree_map(
        lambda x: 1.5 * x
        if torch.is_tensor(x) and x.is_floating_point() else x, out)


def scaling(function):
    @functools.wraps(function)
    def wrapper(*args, **kwargs):
        calls.append(None)
        return scaled(function(*args, **kwargs))

    calls = wrapper.calls = []
    return wrapper


def replaced(case, holder, key):
    wrapper = scaling(getattr(holder, key))
    with mock.patch.object(holder, key, wrapper):
        return [*case.run(), torch.tensor(bool(wrapper.calls))]


def function(case, module, key):
    case.forward()  # A proof that is kept must not outlive the change.
    return replaced(case, sys.modules[module], key)


def method(case, path, key, place):
    case.forward()
    module = case.layer.get_submodule(path)
    cls = type(module)
    if place == 'subclass':
        module.__class__ = type('Own', (cls, ), {})
    holder = {
        'instance': module,
        'base': next(base for base in reversed(cls.__mro__)
                     if key in vars(base) and base is not torch.nn.Module),
    }.get(place, type(module))  # yapf: disable
    return replaced(case, holder, key)


def hook(case, path):
    register = (register_module_forward_hook if path is None else
                case.layer.get_submodule(path).register_forward_hook)
    with register(lambda module, args, out: scaled(out)):
        return case.run()


def aggregation(case, name):
    for module in [*case.layer.modules()]:
        if hasattr(module, 'aggr_module'):
            module.aggr_module = getattr(torch_geometric.nn, name)()
    return case.run()


def tensor(case, key, kind):
    value = CLASSES[kind](getattr(case.graphs, key).detach())
    if value.is_floating_point():
        value.requires_grad_()
    case.graphs = case.graphs.replace(**{key: value})
    return case.run()


def gradient(case, kind):
    out = case.forward()
    if kind == 'expanded':
        return case.grads(out.sum())
    # The second derivative of `abs` is a zero that has no memory.
    loss = out.abs().sum() if kind == 'zero' else out.sin().sum()
    slopes = case.grads(loss, create_graph=True)
    return case.grads(sum(slope.square().sum() for slope in slopes))


def edit(case, key, learned):
    """One tensor is learned, and one is edited before backward."""
    leaves = case.leaves()
    for name, leaf in leaves.items():
        leaf.requires_grad_(name == learned)
    return case.run(lambda: leaves[key].detach().mul_(2))


def attempt(name, kind, *args):
    print(name, kind, *args, file=sys.stderr, flush=True)  # For a crash.
    try:
        values = globals()[kind](Case(name), *args)
    except Exception as error:
        return f'{type(error).__name__}: {error}'
    return [x.detach().as_subclass(torch.Tensor).clone() for x in values]


def main(folder, side):
    warnings.simplefilter('ignore')
    if side == 'stock':
        names = json.loads((folder / 'layers.json').read_text())
        turns = {
            (name, *turn): 0
            for name in names if name in generated_calls.samples()
            for turn in turns_for(name)
        }
        count = min(int(os.environ.get('CALLS', 1000)) * 2, len(turns))
        turns = sorted(random.Random(0).sample([*turns], count), key=str)
    else:
        turns = torch.load(folder / 'stock.pt')
        torch_geometric.backend.use_fused_message_passing = side == 'fused'
        torch_geometric.corrections.set_corrected_results('stock')
    torch.save({turn: attempt(*turn) for turn in turns}, folder / f'{side}.pt')


if __name__ == '__main__':
    main(Path(sys.argv[1]), sys.argv[2])
