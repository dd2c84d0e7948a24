import pytest
import torch

from torch_geometric.corrections import set_corrected_results
from torch_geometric.nn import SimpleConv


@pytest.mark.parametrize('aggr, mode, first', [('mean', False, 4),
                                               ('max', False, 5),
                                               ('sum', False, 12),
                                               ('mean', 'stock', 6)])
def test_a_loop_of_the_matrix_counts_beside_the_added_one(aggr, mode, first):
    with set_corrected_results(mode):
        conv = SimpleConv(aggr, 'self_loop')
    adj_t = torch.tensor([[1.0, 1], [0, 0]]).to_sparse_csr()
    assert conv(torch.tensor([[5.0], [2]]), adj_t).tolist() == [[first], [2]]


@pytest.mark.skipif(not hasattr(torch.jit, 'script'),
                    reason='needs TorchScript')
def test_a_scripted_layer_counts_both_too():
    conv = torch.jit.script(SimpleConv('mean', combine_root='self_loop'))
    out = conv(torch.tensor([[1.0], [4]]), torch.ones(2, 2).to_sparse_csr())
    assert out.view(-1).tolist() == [2, 3]
