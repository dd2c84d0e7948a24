import pytest
import torch

from torch_geometric import EdgeIndex
from torch_geometric.nn import GATConv, SimpleConv, to_hetero_with_bases

X = {'a': torch.tensor([[1.], [2.]]), 'b': torch.tensor([[3.], [4.], [5.]])}
EDGES = {
    ('a', 'to', 'b'): torch.tensor([[0, 1, 1], [2, 0, 2]]),
    ('b', 'to', 'a'): torch.tensor([[2, 0], [1, 1]]),
}

pytestmark = pytest.mark.filterwarnings('ignore:There exist node types')


class Model(torch.nn.Module):
    def __init__(self, conv):
        super().__init__()
        self.conv = conv

    def forward(self, x, edge_index, edge_weight):
        return self.conv(x, edge_index, edge_weight)


def by_loop(model, edges):
    out = {key: torch.zeros_like(x) for key, x in X.items()}
    scale = sum(conv.edge_type_weight[0] for conv in model.conv.convs)
    for i, ((src, _, dst), index) in enumerate(edges.items()):
        for u, v in index.t().tolist():
            out[dst][v] += scale[i] * (u + 1) * X[src][u]
    return out


@pytest.mark.parametrize('form', [torch.clone, torch.Tensor.int, EdgeIndex])
@pytest.mark.parametrize('num_bases', [1, 2])
@pytest.mark.parametrize('num_types', [1, 2])
def test_it_equals_a_loop(form, num_bases, num_types):
    torch.use_deterministic_algorithms(True)  # Fills raw memory with NaN.
    try:
        edges = dict(list(EDGES.items())[:num_types])
        model = to_hetero_with_bases(Model(SimpleConv()),
                                     (list(X), list(edges)), num_bases)
    finally:
        torch.use_deterministic_algorithms(False)
    weights = {key: index[0] + 1. for key, index in edges.items()}
    out = model(X, {key: form(x) for key, x in edges.items()}, weights)
    torch.testing.assert_close(out, by_loop(model, edges))


def test_compiled_code_weighs_the_relations():
    model = to_hetero_with_bases(Model(SimpleConv()), (list(X), list(EDGES)),
                                 2)
    weights = {key: index[0] + 1. for key, index in EDGES.items()}
    out = torch.compile(model, backend='eager')(X, EDGES, weights)
    torch.testing.assert_close(out, by_loop(model, EDGES))


def test_attention_heads_and_the_given_model():
    given = Model(GATConv(4, 1, heads=3, add_self_loops=False, edge_dim=1))
    model = to_hetero_with_bases(given, (list(X), list(EDGES)), 2, {'x': 4})
    weights = {key: index[0] + 1. for key, index in EDGES.items()}
    assert model(X, EDGES, weights)['b'].shape == (3, 3)
    assert [name for name, _ in given.named_children()] == ['conv']
