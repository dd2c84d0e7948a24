"""Runs generated calls on stock and on the fork, side by side.

Where stock gives a finite result, the fork must give the same one, in the same
type and with no new warning. If it warns of a correction instead, the mode
'stock' must give it. `CALLS=5000` searches longer than CI does.
"""
import os
import pickle
import re
import subprocess
import sys
from unittest import mock

import call_runner
import generated_calls
import pytest
import torch
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import torch_geometric
from torch_geometric.corrections import (
    _changes,
    _switch,
    set_corrected_results,
)
from torch_geometric.typing import WITH_TORCH_SPARSE

pytestmark = pytest.mark.needs_stock

HALF_TYPES = ('bfloat16', 'float16')

# These never warn: their weights name their formula, or they have none.
KEYED = re.compile('LSTM|lstm|GRU|LCM|PatchTr|SAGPool|ASAPool|PANPool|'
                   r'(GIN|EdgeCNN)\b|random walk|NormalizeFeatures')
# What docs/differences.md lists, and the mode 'stock' does not undo.
VARIANCES = re.compile('several|variance|Std|Var|std')
OTHER_RESULTS = re.compile(r'DMoNPooling \(losses\)')
WIDE_LOSSES = re.compile('GAE|ARGA|ARGVA|Infomax|losses')
LISTED_WARNINGS = re.compile(
    'set_corrected_results'
    "|ignores 'edge_attr'"
    # PyTorch gives these once in a process, and the fork uses that one up.
    '|is in beta state|invariant checks are implicitly')


def mostly(usual, *others):
    """One call departs from the usual in few ways, or stock refuses most."""
    return st.sampled_from([usual] * 2 * len(others) + list(others))


@st.composite
def dtypes(draw):
    common = draw(mostly('float32', 'float64', *HALF_TYPES))
    other = mostly(common, 'float32', 'float64', 'bfloat16', 'complex64',
                   'int64')
    return {
        'dtype': draw(other),
        'edge_dtype': draw(other),
        'module_dtype': common,
    }


def calls(kind, names, **own):
    common = st.fixed_dictionaries({
        'kind':
        st.just(kind),
        'name':
        st.sampled_from(sorted(names)),
        'seed':
        st.integers(0, 99),
        'flag':
        st.booleans(),
        'fusion':
        mostly(None, True),
        'use':
        st.sampled_from(list(call_runner.USES)),
        'index':
        mostly('int64', 'int32'),
        'layout':
        mostly('contiguous', 'transposed', 'strided'),
        'tensor_class':
        mostly('Tensor', 'Tensor', 'Parameter', 'subclass'),
        'learned':
        mostly(True, False),
        'subclass':
        mostly(False, True),
        'form':
        mostly('plain', 'EdgeIndex', 'COO', 'CSR',
               *['SparseTensor'] * WITH_TORCH_SPARSE),
        'edge_shape':
        mostly('rows', 'column', 'one row', 'vector'),
        'weighted':
        mostly(True, False),
        'signals':
        mostly(False, False, True),
        **own,
    })
    return st.builds(dict.__or__, common, dtypes())


SMALL = {
    'sizes': st.sampled_from([(7, 4, 12), (23, ), (5, 5), (3, 0, 20),
                              (1, 40)]),
    'isolated': st.booleans(),
}
CALLS = {
    'layers':
    calls('layer_call', generated_calls.samples(), **SMALL),
    'graphs':
    calls('graph_call', generated_calls.GRAPH_FUNCTIONS, **SMALL),
    'reductions':
    calls('reduce_call', generated_calls.REDUCERS,
          rows=st.sampled_from([40, 1, 0, 300]),
          groups=st.sampled_from([7, 1, 200, 40_000]),
          trailing=st.sampled_from([
              (8, ), (), (1, ), (2, 5), (110, )
          ]), dim=mostly(0, 1), negative_dim=st.booleans(),
          reduce=st.sampled_from(['sum', 'mean', 'max', 'min', 'mul'])),
    # On both sides of each size in `_ops/dispatch/heuristics.py`.
    'fusion':
    st.one_of(
        calls('fused_call', generated_calls.FUSED, channels=st.sampled_from(
            widths), elements=st.sampled_from(sizes),
              spare_edges=st.sampled_from([0, -1]), degree=st.sampled_from(
                  degrees), edge_dim=st.sampled_from(edge_dims))
        for widths, sizes, degrees, edge_dims in [
            ([128], [2**19, 2**20], [16, 4, 3.9, 1.5, 1.4, 0.5, 0.49],
             [None, 3]),
            ([32], [2**20], [16], [None, 16, 17, 64, 65]),
            ([64], [2**19, 2**20], [64], [None, 3]),
            ([64], [2**13, 2**17, 2**20], [2, 16], [None, 3, 64]),
        ]),
    'narrow fusion':
    calls('fused_call', ['SimpleConv', 'GraphConv'], channels=st.just(8),
          elements=st.just(2**23), spare_edges=st.sampled_from([0, -1]),
          degree=st.just(64), edge_dim=st.none()),
}
SHARES = {
    'layers': 1.0,
    'graphs': 0.5,
    'reductions': 0.5,
    'fusion': 0.15,
    'narrow fusion': 0.005
}


class Stock:
    def __init__(self):
        self.process = subprocess.Popen([sys.executable, call_runner.__file__],
                                        stdin=subprocess.PIPE,
                                        stdout=subprocess.PIPE,
                                        env=os.environ | {'PYG_STABLE': '0'})
        assert pickle.load(self.process.stdout) != torch_geometric.__file__

    def run(self, spec):
        pickle.dump(spec, self.process.stdin)
        self.process.stdin.flush()
        return pickle.load(self.process.stdout)


@pytest.fixture(scope='module')
def stock():
    side = Stock()
    with side.process:
        yield side


def run_fork(spec):
    """Builds each module as if it held old weights, so that it may warn."""
    with (mock.patch.object(_changes, '_warned', set()),
          mock.patch.dict(_switch._NAMES, {None: _switch.OLD_WEIGHTS})):
        seen = call_runner.run(spec)
    # Selective checkpointing allows no look at the values, for a warning.
    if (spec['use'] == 'selective checkpoint' or KEYED.search(spec['name'])
            or any('unlike in PyG' in text for text in seen['warnings'])):
        with set_corrected_results('stock'):
            return call_runner.run(spec)
    return seen


def is_finite(values):
    return all(not isinstance(value, torch.Tensor) or value.is_meta
               or value.isfinite().all() for value in values)


def largest(tensor):
    return float(
        tensor.abs().max()) if tensor.numel() and not tensor.is_meta else 0.0


def has_corrected_gradient(spec):
    return (spec['name'].startswith('HeteroBatchNorm')
            or (VARIANCES.search(spec['name']) and spec['dtype'] != 'float64')
            or (spec.get('reduce'), spec['dtype']) == ('mul', 'complex64'))


def assert_same(new, old, spec, is_rough, floor=0.1):
    if not isinstance(old, torch.Tensor):
        assert new == old
        return
    assert isinstance(new, torch.Tensor) and new.device == old.device
    if not (is_rough and WIDE_LOSSES.search(spec['name'])):
        assert new.dtype == old.dtype, (new.dtype, old.dtype)
    # In half precision the values are corrected, and may pick other nodes.
    if not is_rough and not old.is_meta:
        scale = largest(
            old) if old.is_floating_point() or old.is_complex() else 0
        torch.testing.assert_close(new, old, rtol=1e-4 * bool(scale),
                                   atol=1e-4 * max(scale, floor))


def is_misuse(spec):
    """Whether stock answers with nonsense, or even writes out of bounds."""
    if spec['signals'] and (spec['form'] in ('COO', 'CSR', 'SparseTensor')
                            or spec['name'] == 'GraphUNet'):
        return True
    return spec['name'] == 'add_self_loops' and spec['edge_shape'] in (
        'one row', 'vector')


def compare(stock, spec):
    """Returns whether stock gave a result to compare with."""
    if is_misuse(spec):
        return False
    old = stock.run(spec)
    if 'outputs' not in old or not is_finite(old['outputs']):
        return False
    if spec['index'] == 'int32' and 'gradients' in old:
        # With these, PyTorch 2.13 gives `scatter_add_` a wrong gradient.
        wide = stock.run(spec | {'index': 'int64'})
        old['gradients'] = wide.get('gradients', {})
    new = run_fork(spec)

    assert 'outputs' in new, new['error']
    added = [
        text for text in new['warnings'] - old['warnings']
        if not LISTED_WARNINGS.search(text)
    ]
    assert not added, added
    is_rough = spec['use'] == 'autocast' or any(
        spec[key] in HALF_TYPES
        for key in ('dtype', 'edge_dtype', 'module_dtype'))
    is_rough |= bool(OTHER_RESULTS.search(spec['name']))
    for pair in zip(new['outputs'], old['outputs'], strict=True):
        assert_same(*pair, spec, is_rough)

    if 'gradients' in old and is_finite(old['gradients'].values()):
        assert 'gradients' in new, new['error']
        if not has_corrected_gradient(spec):
            floor = max([0.1, *map(largest, old['gradients'].values())])
            for name, grad in old['gradients'].items():
                assert_same(new['gradients'].get(name, torch.zeros_like(grad)),
                            grad, spec, is_rough, floor)
    return True


@pytest.mark.parametrize('family', CALLS)
def test_the_fork_gives_what_stock_gives(stock, family):
    count = max(int(int(os.environ.get('CALLS', 1000)) * SHARES[family]), 4)
    compared = []

    @settings(max_examples=count, derandomize=True, database=None,
              deadline=None, suppress_health_check=list(HealthCheck))
    @given(CALLS[family])
    def check(spec):
        compared.append(compare(stock, spec))

    check()
    assert sum(compared) >= len(compared) / 5
