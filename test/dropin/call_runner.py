"""Runs a described call as a user's program might, and reports what it saw.

As a script, it answers each pickled description on its standard input.
"""
import contextlib
import functools
import os
import pickle
import sys
import warnings

import generated_calls
import torch
from torch.utils import checkpoint
from torch.utils._pytree import tree_leaves

import torch_geometric
from torch_geometric.typing import SparseTensor

_KEPT_OPERATIONS = [
    torch.ops.aten.mm.default,
    torch.ops.aten.addmm.default,
    torch.ops.aten.index_select.default,
]


def _is_dense(value):
    return (isinstance(value, torch.Tensor) and value.layout == torch.strided
            and not isinstance(value, torch_geometric.EdgeIndex))


def _dense(values):
    return [value for value in tree_leaves(values) if _is_dense(value)]


def _plain(call, inputs):
    return call()


def _edit_result(call, inputs):
    out = call()
    for value in _dense(out)[:1]:
        value.mul_(2)
    return out


def _detach_result(call, inputs):
    out = call()
    for value in _dense(out):
        value.detach_()
    return out


def _learn_after_no_grad(call, inputs):
    with torch.no_grad():
        out = call()
    for value in _dense(out)[:1]:
        value += value.new_ones((), requires_grad=True)
    return out


def _edit_input(name, call, inputs):
    out = call()
    if _is_dense(inputs.get(name)):
        with torch.no_grad():
            inputs[name].mul_(0)
    return out


def _resize(call, inputs):
    with torch.no_grad():
        out = call()
    copy = [_values(value) for value in tree_leaves(out)]
    for value in _dense([out, inputs]):
        value.untyped_storage().resize_(value.untyped_storage().size() + 64)
    return copy


def _checkpoint(call, inputs):
    contexts = functools.partial(
        checkpoint.create_selective_checkpoint_contexts, _KEPT_OPERATIONS)
    return checkpoint.checkpoint(call, use_reentrant=False,
                                 context_fn=contexts)


def _inside(context, call, inputs):
    with context():
        return call()


USES = {
    'plain':
    _plain,
    'edit the result':
    _edit_result,
    'detach the result':
    _detach_result,
    'learn after no_grad':
    _learn_after_no_grad,
    'resize':
    _resize,
    'selective checkpoint':
    _checkpoint,
    'another default device':
    functools.partial(_inside, lambda: torch.device('meta')),
    'inference mode':
    functools.partial(_inside, torch.inference_mode),
    'autocast':
    functools.partial(_inside, lambda: torch.autocast('cpu')),
    **{
        f'edit {name}': functools.partial(_edit_input, name)
        for name in ('x', 'edge_index', 'edge_weight', 'edge_attr', 'batch')
    },
}


def _values(value):
    """A copy that holds no graph, and that the other side can unpickle."""
    if isinstance(value, SparseTensor):
        return value.to_dense().detach()
    if not isinstance(value, torch.Tensor):
        return value if isinstance(value, (int, float)) else None
    if isinstance(value, torch_geometric.EdgeIndex):
        value = value.as_tensor()
    value = value.detach().as_subclass(torch.Tensor)
    return value.clone() if value.layout == torch.strided else value.to_dense()


def _gradients(out, inputs, module):
    outs = [value for value in _dense(out) if value.requires_grad]
    leaves = dict(inputs, **dict(module.named_parameters() if module else {}))
    leaves = {
        k: v
        for k, v in leaves.items() if _is_dense(v) and v.requires_grad
    }
    if not outs or not leaves:
        return {}
    seeds = [
        torch.arange(value.numel()).cos().to(value.dtype).view(value.shape)
        for value in outs
    ]
    grads = torch.autograd.grad(outs, list(leaves.values()), seeds,
                                allow_unused=True)
    return {
        k: _values(v)
        for k, v in zip(leaves, grads, strict=True) if v is not None
    }


@contextlib.contextmanager
def _settings(spec):
    torch.use_deterministic_algorithms(spec['flag'])
    torch.set_warn_always(True)  # Or each side would have its own history.
    torch_geometric.backend.use_fused_message_passing = spec['fusion']
    try:
        yield
    finally:
        torch.use_deterministic_algorithms(False)
        torch.set_warn_always(False)
        torch_geometric.backend.use_fused_message_passing = None


def run(spec):
    """Returns the outputs, the gradients and the warnings, or the error."""
    seen = {}
    with _settings(spec), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter('always')
        try:
            torch_geometric.seed_everything(spec['seed'])
            call, inputs, module = getattr(generated_calls, spec['kind'])(spec)
            torch_geometric.seed_everything(spec['seed'])
            out = USES[spec['use']](call, inputs)
            seen['outputs'] = [_values(value) for value in tree_leaves(out)]
            seen['gradients'] = _gradients(out, inputs, module)
        except Exception as error:
            seen['error'] = f'{type(error).__name__}: {error}'
    return seen | {'warnings': {str(warning.message) for warning in caught}}


def serve():
    answers = os.fdopen(os.dup(1), 'wb')
    os.dup2(2, 1)
    pickle.dump(torch_geometric.__file__, answers)
    answers.flush()
    while sys.stdin.buffer.peek():
        pickle.dump(run(pickle.load(sys.stdin.buffer)), answers)
        answers.flush()


if __name__ == '__main__':
    serve()
