"""What every module owes, whatever it computes."""
import copy
import inspect
import pickle
import re
from functools import partial

import torch
from torch.nn.utils import parametrize

from pyg_stable.checks.layer.measure import (
    Violation,
    distance,
    require_close,
    step,
)
from pyg_stable.checks.layer.subject import seed
from torch_geometric.nn.inits import reset


def built_after(subject, value):
    seed(value)
    return subject.make().eval()


def trained(subject):
    """No weight or statistic is still at its start."""
    layer = subject.build()
    with torch.no_grad():
        subject.run(layer.train(), subject.graphs.ordinary())
        for weight in layer.parameters():
            weight.add_(torch.rand_like(weight) / 20)
    layer.eval()
    return layer


class Doubled(torch.nn.Module):
    def forward(self, half):
        return 2 * half

    def right_inverse(self, weight):
        return weight / 2


def parametrized(layer):
    for module in list(layer.modules()):
        for name, _ in list(module.named_parameters(recurse=False)):
            parametrize.register_parametrization(module, name, Doubled())
    return layer


def copies(subject):
    def loaded(layer, wrap=lambda layer: layer):
        other = wrap(built_after(subject, 5))
        other.load_state_dict(wrap(layer).state_dict())
        return other

    def copied(layer):
        other = copy.deepcopy(layer)
        for weight in layer.parameters():
            weight.detach().zero_()
        return other

    def beside_another(layer):
        subject.run(built_after(subject, 5), subject.graphs.ordinary([9, 14]))
        return layer

    def compare(route):
        layer, graphs = trained(subject), subject.graphs.ordinary()
        with torch.no_grad():
            expected = subject.output(layer, graphs).clone()
        require_close(subject.output(route(layer), graphs), expected)

    for name, route in {
            'state_dict': loaded,
            'pickle': lambda layer: pickle.loads(pickle.dumps(layer)),
            'deepcopy': copied,
            'train and eval': lambda layer: layer.train().eval(),
            'parametrized': partial(loaded, wrap=parametrized),
            'beside another': beside_another,
    }.items():
        yield name, partial(compare, route)


def resets(subject):
    def compare():
        first, second = (built_after(subject, value) for value in (0, 5))
        layer, others = trained(subject), dict(second.named_parameters())
        for weight in layer.parameters():
            weight.detach().fill_(float('nan'))
        reset(layer)
        for name, start in first.named_parameters():
            weight = layer.get_parameter(name)
            if weight.isnan().any():
                raise Violation(f"'{name}' is not reset")
            if weight.equal(start) != others[name].equal(start):
                raise Violation(f"'{name}' is reset otherwise than it starts")

    yield 'parameters', compare


def another(name, value):
    if isinstance(value, bool):
        return not value
    if isinstance(value, int):
        return 2 if name == 'max_num_neighbors' else value * 2 or 1
    return value / 2 or 0.5


def arguments(subject):
    """Each switch and number changes a weight, an output or a gradient."""
    def observe(**change):
        seed(0)
        layer = subject.make(**change).train()
        weights = layer.state_dict()
        return weights | step(subject, layer, subject.graphs.ordinary())

    def is_same(a, b):
        return (a.layout == b.layout and a.shape == b.shape
                and distance(a.to_dense(), b.to_dense()) == 0)

    def compare(name, value):
        before, after = observe(), observe(**{name: another(name, value)})
        if before.keys() == after.keys() and all(
                is_same(before[key], after[key]) for key in before):
            raise Violation('it has no effect')

    make = subject.make
    if not re.search(r'\.(models|kge)\.', make.cls.__module__):
        return
    given = inspect.signature(make.cls.__init__).bind(None, *make.args,
                                                      **make.kwargs)
    given.apply_defaults()
    for name, value in given.arguments.items():
        # The sample's input fixes its widths.
        if isinstance(value, int | float) and name not in INPUT_SIZES:
            yield name, partial(compare, name, value)


INPUT_SIZES = {
    'in_channels', 'channels', 'edge_dim', 'dim', 'dim_in', 'dim_pe_in',
    'raw_msg_dim'
}
CHECKS = {'copies': copies, 'reset': resets, 'arguments': arguments}
