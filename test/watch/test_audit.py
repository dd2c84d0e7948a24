import pytest
import torch

import pyg_stable
from pyg_stable.contract.measure import deterministic
from pyg_stable.watch.operations import TABLE
from torch_geometric import nn

EDGES = torch.tensor([[0, 1, 1, 2], [1, 0, 2, 1]])


class Net(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.conv = nn.GATConv(64, 64)

    def forward(self, edges):
        return self.conv(torch.ones(3, 64), edges).cumsum(0)


def audit(flag, edges=EDGES):
    with deterministic(flag), pyg_stable.audit_determinism() as found:
        Net()(edges).sum().backward()
    return found


@pytest.mark.parametrize('copies', [1, 5000])  # The larger one is fused.
def test_without_the_flag_the_layer_is_listed(copies):
    entries = audit(False, EDGES.repeat(1, copies)).findings
    assert any(
        entry.module.startswith('Net.conv') and 'backward' in entry.operation
        and 'CUDA: unordered' in entry.problem
        and 'test_audit.py:' in entry.line for entry in entries)


def test_with_the_flag_only_the_users_operation_is_left():
    found = audit(True)
    assert {(e.module, e.operation.split()[0], e.problem)
            for e in found.findings} == {('Net', 'cumsum', 'CUDA: raises')}
    assert 'cumsum' in str(found)


def test_mps():
    x = torch.ones(3, 2)
    with pyg_stable.audit_mps() as clean:
        Net()(EDGES.repeat(1, 5000)).sum().backward()
    assert not clean.findings, clean
    with pyg_stable.audit_mps() as found:
        x.double()
        x.mode()
    assert {(e.operation, e.problem) for e in found.findings} == {
        ('_to_copy', 'MPS has no float64'),
        ('mode', 'MPS lacks it'),
    }  # yapf: disable


def test_the_table_names_real_operations(root):
    page = (root / 'docs' / 'diagnose.md').read_text()
    for row in TABLE:
        assert f"`{row.names.split()[0]}`" in page
        for name in row.names.split() * ('extensions' not in row.source):
            assert hasattr(torch.ops.aten, name) or hasattr(
                torch.ops.aten, f'{name}_'), name
