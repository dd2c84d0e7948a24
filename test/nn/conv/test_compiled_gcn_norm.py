import pytest
import torch

from torch_geometric.nn.conv.gcn_conv import gcn_norm


@pytest.mark.parametrize('nodes, is_compiled', [(50, True), (9000, False)])
def test_only_a_small_graph_is_normalised_by_the_compiler(nodes, is_compiled):
    torch.compiler.reset()
    ring, graphs = torch.arange(nodes), []
    _, weight = torch.compile(
        lambda edges: gcn_norm(edges, num_nodes=nodes),
        backend=lambda graph, _: graphs.append(graph.code) or graph)(
            torch.stack([ring, ring.roll(1)]))
    torch.testing.assert_close(weight, torch.full((2 * nodes, ), 0.5))
    assert any('rsqrt' in code for code in graphs) == is_compiled
