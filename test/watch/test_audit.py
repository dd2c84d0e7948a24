import pytest
import torch

import pyg_stable
from pyg_stable.checks.layer.measure import deterministic
from pyg_stable.diagnose.operations import RELEASES, TABLE
from torch_geometric import nn

EDGES = torch.tensor([[0, 1, 1, 2], [1, 0, 2, 1]])


class Net(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.conv = nn.GATConv(64, 64)

    def forward(self, edges):
        return self.conv(torch.ones(3, 64), edges).kthvalue(1).values


def audit(flag, edges=EDGES):
    with deterministic(flag), pyg_stable.audit_determinism() as found:
        Net()(edges).sum().backward()
    return found


@pytest.mark.parametrize('copies', [1, 5000])  # The larger one is fused.
def test_without_the_flag_the_layer_is_listed(copies):
    entries = audit(False, EDGES.repeat(1, copies)).findings
    assert any(
        entry.module.startswith('Net.conv') and 'backward' in entry.operation
        and 'CUDA: nondeterministic' in entry.problem
        and 'test_audit.py:' in entry.line for entry in entries)


def test_with_the_flag_only_the_users_operation_is_left():
    found = audit(True)
    assert {(e.module, e.operation) for e in found.findings} == {
        ('Net', 'kthvalue')
    }  # yapf: disable
    assert 'raises' in str(found)


@pytest.mark.parametrize('release, wanted', [
    ('2.5.1', {'cumsum': 'CUDA: raises', 'median': 'CUDA: raises'}),
    ('2.13.0+cpu', {'median': 'CUDA: raises'}),
    ('2.17', {}),
])  # yapf: disable
def test_each_release_has_its_own_rows(release, wanted):
    with deterministic(), pyg_stable.audit_determinism(
            release=release) as found:
        torch.ones(2, 3).cumsum(1).median(1)
    assert {e.operation: e.problem for e in found.findings} == wanted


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
    page = (root / 'docs' / 'reproducibility.md').read_text()
    for row in TABLE:
        names = ', '.join(f'`{name}`' for name in row.names.split())
        read = {
            release: other.with_flag
            for other in TABLE
            for release in other.versions
            if other[:2] == row[:2] and other.condition == row.condition
        }
        outcomes = [read.get(release, 'none') for release in RELEASES]
        cells = [names, row.condition, row.device, *outcomes]
        assert f"| {' | '.join(cells)} |" in page
        for name in row.names.split() * ('extensions' not in row.condition):
            assert hasattr(torch.ops.aten, name) or hasattr(
                torch.ops.aten, f'{name}_'), name
