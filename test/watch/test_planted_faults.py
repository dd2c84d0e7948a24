"""Each check finds a fault inside a registered operation, on any back end."""
import contextlib
import itertools
import sys
import types

import numpy as np
import pytest
import torch

import pyg_stable
from pyg_stable.checks.layer.checks import CHECKS
from pyg_stable.checks.layer.measure import deterministic, fused_on
from pyg_stable.diagnose.trace import Difference, Trace
from torch_geometric import nn
from torch_geometric._ops.backends.reference import spmm as reference
from torch_geometric._ops.dispatch import backends as select
from torch_geometric.testing.recorder import OperationRecorder

X = torch.ones(3, 4)
EDGES = torch.tensor([[0, 1, 1, 2], [1, 0, 2, 1]])
SOUND = reference.neighbor_sum


@pytest.fixture
def plant(monkeypatch):
    """Makes `kernel` the neighbour sum of a back end, and returns its name."""
    def plant(kernel, name):
        if name == 'reference':
            monkeypatch.setattr(reference, 'neighbor_sum', kernel)
            return name
        package = types.ModuleType(f'planted_{id(kernel)}')
        package.neighbor_sum, package.why_refused = kernel, lambda *_: None
        monkeypatch.setitem(sys.modules, package.__name__, package)
        monkeypatch.setitem(sys.modules, f'{package.__name__}.spmm', package)
        monkeypatch.setitem(select.BACKENDS, name,
                            select.Backend(package.__name__))
        return name

    yield plant
    select._load.cache_clear()
    select._answer.cache_clear()


def through_a_pointer(edit):
    """As native code, it leaves no trace that a dispatch mode could see."""
    def kernel(**args):
        out = SOUND(**args)
        edit(
            np.from_dlpack(out).ctypes.data_as(
                np.ctypeslib.ctypes.POINTER(
                    np.ctypeslib.as_ctypes_type(np.from_dlpack(out).dtype))))
        return out

    return kernel


def after(operation):
    return lambda **args: operation(SOUND(**args)).contiguous()


def atomic(out):
    return out.index_add(0, torch.arange(len(out)), out * 0)


def layer():
    return nn.SimpleConv()(X, EDGES)


def registered():  # As a compiled graph calls it.
    return torch.ops.torch_geometric.neighbor_sum(EDGES[0], 3, EDGES[1], 3,
                                                  X[:, None], None, 0)


withCall = pytest.mark.parametrize('call', [layer, registered])
withBackend = pytest.mark.parametrize('name', ['reference', 'native'])


@withCall
@withBackend
def test_the_recorder(plant, name, call):
    with fused_on(plant(after(atomic), name)):
        with pytest.raises(RuntimeError, match="Refused 'index_add'"):
            with OperationRecorder(refuse=lambda op: op.is_unordered):
                call()


@withCall
@withBackend
def test_the_audits(plant, name, call):
    kernel = after(lambda out: atomic(out.cumsum(0).double()).float())
    with fused_on(plant(kernel, name)), deterministic():
        for audit, found in [
            (pyg_stable.audit_determinism(release='2.5'), 'cumsum'),
            (pyg_stable.audit_mps(), 'index_add')
        ]:
            with audit:
                call()
            assert found in {entry.operation for entry in audit.findings}


@withCall
@pytest.mark.parametrize('name, kernel, operation', [
    ('reference', after(lambda out: (-out).sqrt()), 'sqrt'),
    ('native', after(lambda out: (-out).sqrt()), 'sqrt'),
    ('native', through_a_pointer(lambda p: p.__setitem__(0, np.nan)),
     'neighbor_sum'),
])
def test_the_search_for_nan(plant, name, kernel, operation, call):
    with fused_on(plant(kernel, name)):
        with pytest.raises(pyg_stable.NonFiniteError) as error:
            with pyg_stable.find_nan():
                call()
    assert error.value.finding.operation == operation


def drifting():
    calls = itertools.count(1)
    return through_a_pointer(
        lambda p: p.__setitem__(0, p[0] * (1 + 1e-6 * next(calls))))


@pytest.mark.parametrize('name, call', [('native', layer),
                                        ('native', registered),
                                        ('reference', registered)])
def test_the_comparison_of_two_runs(plant, tmp_path, name, call):
    with fused_on(plant(drifting(), name)):
        call()  # Both runs then find the plans.
        for _ in range(2):
            with contextlib.suppress(Difference), Trace(tmp_path / 't') as run:
                call()
    assert 'neighbor_sum' in run.difference
    assert 'two results for the same inputs' in run.difference


def in_float16(source, target, x, weight):
    rows = x.half()[source.index]
    out = rows.new_zeros(target.size, *x.shape[1:])
    return out.index_add(0, target.index, rows).to(x.dtype)


@withBackend
@pytest.mark.parametrize('make, check, case', [
    (lambda: after(atomic), 'repeatable', 'ordered operations'),
    (drifting, 'repeatable', 'seed'),
    (lambda: in_float16, 'precision', 'wide sums'),
])
def test_the_contract(plant, name, make, check, case):
    plant(make(), name)
    others = [other for other in CHECKS if other != check]
    report = pyg_stable.check_layer(
        nn.SimpleConv(), 4, call=lambda conv, g: conv(g.x, g.edge_index),
        skip=[*others, 'precision/70,000 nodes'])
    assert f'{check}/{case}, fused on {name}' in report.failures
    if name == 'native':
        assert not any('reference' in failed for failed in report.failures)
