import torch

from torch_geometric.explain import Explanation, HeteroExplanation


def test_a_shared_mask_keeps_all_nodes():
    nodes = dict(x=torch.ones(3, 2), node_mask=torch.tensor([[0.9, 0.1]]))
    edges = dict(edge_index=torch.tensor([[0, 1], [1, 2]]),
                 edge_mask=torch.tensor([0., 0.7]))
    for explanation in (Explanation(**nodes, **edges),
                        HeteroExplanation(v=nodes, v__to__v=edges)):
        out = explanation.get_explanation_subgraph()
        assert out.num_nodes == 3
        assert out.edge_stores[0].edge_index.tolist() == [[1], [2]]
        assert out.node_stores[0].node_mask.equal(nodes['node_mask'])
