"""A model gives its formula, written on dense matrices and in float64."""
import dataclasses
from functools import partial

import torch
import torch.nn.functional as F

from pyg_stable.checks.layer.measure import require_close

FORMULAS = {}


def formula(*names, also=()):
    """A formula takes the model and the graphs that its sample is called with.

    `also` holds changes to the sample's arguments, each of which is a case.
    """
    def register(function):
        FORMULAS.update(dict.fromkeys(names, (function, [{}, *also])))

    return register


def cases(name, sample):
    function, changes = FORMULAS[name]

    def compare(change):
        make = partial(sample.make, **change)
        subject = dataclasses.replace(sample, make=make)
        model, graphs = subject.build(), subject.graphs.ordinary()
        for weight in model.parameters():  # No bias stays at zero.
            weight.detach().add_(torch.rand_like(weight) / 5)
        for key, state in model.named_buffers():
            if key.endswith(('running_mean', 'running_var', 'memory')):
                state.add_(torch.rand_like(state) / 5)
        out = subject.output(model, graphs)
        exact = graphs.map_floats(torch.Tensor.double)
        require_close(out, function(model.double(), exact))

    for change in changes:
        yield str(change or 'dense'), partial(compare, change)


def matrix(g, weighted=False):
    """Row i holds what node i receives."""
    out = g.x.new_zeros(len(g.x), len(g.x))
    out[g.edge_index[1], g.edge_index[0]] = g.edge_weight if weighted else 1
    return out


def normalized(adj, loops=False):
    if loops:
        adj = adj + torch.diag((adj.diag() == 0).to(adj.dtype))
    scale = adj.sum(1).rsqrt()
    return scale[:, None] * adj * scale


def gcn(conv, x, adj):
    return normalized(adj, loops=True) @ x @ conv.lin.weight.t() + conv.bias


def same_graph(g):
    return g.batch[:, None] == g.batch


def members(g):
    """Row i marks the nodes of graph i."""
    return (torch.arange(g.num_graphs)[:, None] == g.batch).to(g.x.dtype)


def masked_softmax(scores, allowed):
    """Each row sums to one over what it allows, or to zero without any."""
    weights = (scores - scores.max()).exp() * allowed
    return weights / weights.sum(1, keepdim=True).clamp(min=1e-300)


def pairs(x):
    """Returns the features of node i, and of node j, at each place [i, j]."""
    return torch.broadcast_tensors(x[:, None], x[None])


def layer_norm(norm, x, together):
    mean = F.normalize(together.to(x.dtype), p=1)
    x = x - mean @ x.mean(1, keepdim=True)
    variance = mean @ x.square().mean(1, keepdim=True)
    return norm.weight * x / (variance + norm.eps).sqrt() + norm.bias
