import functools

import pytest
import torch
from torch.utils import checkpoint

from torch_geometric._lookup import gather
from torch_geometric.testing.recorder import OperationRecorder
from torch_geometric.utils import scatter

REDUCTIONS = {
    'sum': torch.sum,
    'mean': torch.mean,
    'max': torch.amax,
    'min': torch.amin,
    'mul': torch.prod,
}
withReduction = pytest.mark.parametrize('reduce', REDUCTIONS)


@pytest.fixture(autouse=True)
def deterministic():
    torch.manual_seed(0)
    torch.use_deterministic_algorithms(True)
    yield
    torch.use_deterministic_algorithms(False)


@withReduction
@pytest.mark.parametrize('shape', [(3, ), (3, 20), (3, 2, 2)])
def test_a_result_is_no_view_and_the_index_stays_resizable(reduce, shape):
    index = torch.tensor([0, 0, 1])
    for _ in range(2):  # With a new plan, and with a cached one.
        out = scatter(torch.ones(shape, requires_grad=True), index, 0, 2,
                      reduce)
        assert not out.detach_().requires_grad
    assert index.resize_(99).numel() == 99


def test_both_ends_of_a_maximum_can_be_edited():
    leaf = torch.tensor([[1.0], [3.0], [3.0]], requires_grad=True)
    src = leaf * 1
    out = scatter(src, torch.tensor([0, 0, 0]), reduce='max')
    src.zero_()
    out.mul_(4).sum().backward()
    assert leaf.grad.view(-1).tolist() == [0, 2, 2]


def test_selective_checkpointing_replays_the_same_operations():
    index = torch.randint(9, (50, ))
    src = torch.randn(50, 20, requires_grad=True)
    contexts = functools.partial(
        checkpoint.create_selective_checkpoint_contexts,
        [torch.ops.aten.index_select.default, torch.ops.aten.clone.default])
    out = checkpoint.checkpoint(
        lambda src: scatter(src, index, 0, 9)[index].clone().square(), src,
        use_reentrant=False, context_fn=contexts)
    same = (index.view(-1, 1) == index).float()
    torch.testing.assert_close(
        torch.autograd.grad(out.sum(), src),
        torch.autograd.grad((same @ src).square().sum(), src))


@withReduction
@pytest.mark.parametrize('dtype', [torch.float64, torch.bfloat16])
@pytest.mark.parametrize('dim', [0, 1])
def test_few_rows_take_one_pass_over_a_large_output(monkeypatch, reduce, dtype,
                                                    dim):
    monkeypatch.setattr('torch_geometric.backend.kernels', 'reference')
    size, index = 200_000, torch.tensor([199_999, 5, 199_999, 7])
    rows = torch.tensor([[1.0, 2], [3, 4], [5, -6], [7, 8]], dtype=dtype)
    src = rows.movedim(0, dim).clone().requires_grad_()
    with OperationRecorder() as recorder:
        out = scatter(src, index, dim, size, reduce)

    rows.requires_grad_()
    expected = rows.new_full((size, 2), float(reduce == 'mul'))
    for group in [5, 7, 199_999]:
        expected[group] = REDUCTIONS[reduce](rows[index == group], 0)
    assert out.movedim(dim, 0).equal(expected)
    grad, = torch.autograd.grad(out.sum(), src)
    assert grad.movedim(dim,
                        0).equal(*torch.autograd.grad(expected.sum(), rows))

    large = [
        op.name for op in recorder.operations
        if op.name not in ('expand', 'view', 'detach') and any(
            shape.numel() >= size for _, shape in op.outputs)
    ]
    assert len(large) == 2, large  # One fills it, and one adds the rows.


@pytest.mark.parametrize('bad', [-1, 200_000, -2**63])
@pytest.mark.parametrize('reduce', ['sum', 'max'])
def test_few_rows_are_checked_too(bad, reduce):
    with pytest.raises(IndexError, match=f'index {bad} is out of bounds'):
        scatter(torch.ones(2, 4), torch.tensor([0, bad]), 0, 200_000, reduce)


def test_the_backward_of_few_lookups_makes_no_wide_table():
    table = torch.ones(200_000, 2, dtype=torch.bfloat16, requires_grad=True)
    out = gather(table, 0, torch.tensor([3] * 300))
    with OperationRecorder() as recorder:
        out.sum().backward()
    assert table.grad[3].tolist() == [300, 300] and table.grad.sum() == 600
    assert not any(dtype == torch.float32 and shape.numel() >= 200_000
                   for op in recorder.operations
                   for dtype, shape in op.outputs)
