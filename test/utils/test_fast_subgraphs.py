import itertools

import pytest
import torch

from torch_geometric import utils
from torch_geometric.utils import _hops, _packed_sort


@pytest.fixture(params=['scan', 'csr'])
def compare(request, monkeypatch):
    if request.param == 'csr':
        monkeypatch.setattr(_hops, '_EDGES_FOR_CSR', range(2**24))

    def run(function, *args, **kwargs):
        try:
            return function(*args, **kwargs)
        except (IndexError, RuntimeError) as error:
            return repr(error)

    def check(*args, **kwargs):
        found = run(*args, **kwargs)
        with monkeypatch.context() as patch:
            patch.setattr(_packed_sort, 'MIN_SIZE', float('inf'))
            expected = run(*args, **kwargs)
        if isinstance(expected, str):
            assert found == expected
        else:
            torch.testing.assert_close(found, expected, rtol=0, atol=0)

    return check


@pytest.mark.parametrize('seeds', [3, [7, 2, 7], [-1], [], [*range(300)]])
def test_hops_give_the_plain_result(seeds, compare):
    edge_index = torch.randint(590, (2, 2000))
    flows, flags = ['source_to_target', 'target_to_source'], [False, True]
    cases = itertools.product([0, 1, 2, 5], flags, flows, flags)
    for hops, relabel, flow, directed in cases:
        compare(utils.k_hop_subgraph, seeds, hops, edge_index, relabel, 600,
                flow, directed)


def test_hops_are_found_and_follow_an_edit(compare):
    edge_index, seeds = torch.randint(600, (2, 2000)), torch.tensor([3])
    for tensor in _hops.find_hops(seeds, 2, edge_index, True, 600,
                                  'source_to_target', False):
        tensor.detach_().resize_(5000)
    edge_index.numpy()[1, :9] = 3
    compare(utils.k_hop_subgraph, seeds, 2, edge_index)


@pytest.mark.parametrize('row', [0, 1])
@pytest.mark.parametrize('node', [5, -1, 600])
@pytest.mark.parametrize('dtype', [torch.int32, torch.int64])
def test_any_node_gives_the_plain_result_or_error(row, node, dtype, compare):
    edge_index = torch.randint(600, (2000, 2), dtype=dtype).t()
    edge_index[row, 0] = node
    nodes, weight = torch.randperm(600)[:200], torch.randn(2000)
    compare(utils.k_hop_subgraph, 3, 2, edge_index, True, 600)
    compare(utils.subgraph, nodes, edge_index, weight, num_nodes=600,
            return_edge_mask=True)
    compare(utils.bipartite_subgraph, (nodes, nodes[:50]), edge_index, weight,
            size=(600, 600))
