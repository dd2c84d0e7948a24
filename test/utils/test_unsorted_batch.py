import torch

from torch_geometric import utils
from torch_geometric.testing import withDevice


@withDevice
def test_each_graph_keeps_its_nodes_and_edges_in_order(device):
    batch = torch.tensor([1, 0, 1, 0, 1], device=device)
    x = torch.arange(1.0, 6, device=device)
    edge_index = torch.tensor([[4, 1, 0], [0, 3, 2]], device=device)

    functions = [utils.to_dense_batch]
    if hasattr(torch.jit, 'script'):
        functions.append(torch.jit.script(utils.to_dense_batch))
    for function in functions:
        assert function(x, batch)[0].tolist() == [[2, 4, 0], [1, 3, 5]]
    assert [part.tolist() for part in utils.unbatch(x, batch)] == [[2, 4],
                                                                   [1, 3, 5]]
    parts = utils.unbatch_edge_index(edge_index, batch)
    assert [part.tolist() for part in parts] == [[[0], [1]], [[2, 0], [0, 1]]]
    adj = utils.to_dense_adj(edge_index, batch)
    assert adj.nonzero().tolist() == [[0, 0, 1], [1, 0, 1], [1, 2, 0]]
