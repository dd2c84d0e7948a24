import pytest
import torch

from torch_geometric.nn import SAGEConv
from torch_geometric.nn import aggr as aggrs
from torch_geometric.testing import withDevice

AGGREGATIONS = {
    'gmt': lambda: aggrs.GraphMultisetTransformer(4, k=2),
    'gru': lambda: aggrs.GRUAggregation(4, 4),
    'lcm': lambda: aggrs.LCMAggregation(4, 4),
    'lstm': lambda: aggrs.LSTMAggregation(4, 4),
    'mlp':
    lambda: aggrs.MLPAggregation(4, 4, max_num_elements=5, num_layers=1),
    'patch': lambda: aggrs.PatchTransformerAggregation(4, 4, 2, 8),
    'set_transformer': lambda: aggrs.SetTransformerAggregation(4),
    'sort': lambda: aggrs.SortAggregation(k=1),
}


@withDevice
@pytest.mark.parametrize('name', AGGREGATIONS)
def test_unsorted_edges_give_the_result_of_a_stable_sort(device, name):
    torch.manual_seed(0)
    conv = SAGEConv(4, 3, aggr=AGGREGATIONS[name]()).to(device)
    x = torch.randn(9, 4, device=device, requires_grad=True)
    edges = torch.randint(8, (100, 2)).tolist()

    results = []
    for pairs in [edges, sorted(edges, key=lambda edge: edge[1])]:
        edge_index = torch.tensor(pairs, device=device).t()
        out = conv(x, edge_index)
        results.append([out, *torch.autograd.grad(out.square().sum(), x)])
        assert edge_index.t().tolist() == pairs
    torch.testing.assert_close(*results)


def test_sequence_order_is_the_callers():
    aggr, x = aggrs.GRUAggregation(4, 4), torch.randn(4, 4)
    out = aggr(x, torch.tensor([1, 0, 1, 0]))
    expected = aggr.gru(torch.stack([x[[1, 3]], x[[0, 2]]]))[0][:, -1]
    assert torch.allclose(out, expected)


needs_torchscript = pytest.mark.skipif(not hasattr(torch.jit, 'script'),
                                       reason='needs TorchScript')


class Pool(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.aggr = AGGREGATIONS['mlp']()

    def forward(self, x, index):
        return self.aggr(x, index, dim_size=2)


@pytest.mark.filterwarnings('ignore::torch.jit.TracerWarning')
@pytest.mark.parametrize('convert', [
    pytest.param(lambda pool, args: torch.jit.script(pool),
                 marks=needs_torchscript),
    pytest.param(lambda pool, args: torch.jit.trace(pool, args),
                 marks=needs_torchscript),
    lambda pool, args: torch.compile(pool, backend='eager'),
], ids=['script', 'trace', 'compile'])
def test_graph_recorded_on_sorted_input_still_sorts(convert):
    pool, x = Pool(), torch.randn(4, 4)
    in_order = torch.tensor([0, 0, 1, 1])
    converted = convert(pool, (x, in_order))
    expected = converted(x[[1, 3, 0, 2]], in_order)
    assert torch.allclose(converted(x, torch.tensor([1, 0, 1, 0])), expected)


def test_index_of_the_wrong_length():
    with pytest.raises(ValueError, match=r"each of the 3 elements \(got 2\)"):
        AGGREGATIONS['lstm']()(torch.ones(3, 4), torch.tensor([1, 0]))
