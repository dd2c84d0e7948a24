import contextlib
import copy

import pytest
import torch

from torch_geometric.explain import (
    AttentionExplainer,
    Explainer,
    GNNExplainer,
    GraphMaskExplainer,
    PGExplainer,
)
from torch_geometric.nn import GAT

CONFIG = dict(mode='regression', task_level='node', return_type='raw')


@pytest.mark.parametrize('index', [0, 99])
@pytest.mark.parametrize('make', [
    AttentionExplainer, lambda: GNNExplainer(2), lambda: PGExplainer(1),
    lambda: GraphMaskExplainer(2, 1, log=False)
])
def test_the_model_is_as_before(make, index):
    torch.manual_seed(0)
    x, edges = torch.randn(8, 4), torch.randint(8, (2, 20))
    model = GAT(4, 4, 2, norm='batch_norm')
    model.convs[0].eval()
    twin, algorithm = copy.deepcopy(model), make()
    learns = isinstance(algorithm, PGExplainer)
    explainer = Explainer(model, algorithm,
                          'phenomenon' if learns else 'model', CONFIG,
                          edge_mask_type='object')
    with pytest.raises(IndexError) if index else contextlib.nullcontext():
        if learns:
            algorithm.train(0, model, x, edges, target=x, index=index)
        else:
            explainer(x, edges, index=index)

    torch.testing.assert_close(model.state_dict(), twin.state_dict())
    assert all(p.requires_grad and p.grad is None for p in model.parameters())
    assert ([module.training for module in model.modules()
             ] == [module.training for module in twin.modules()])
    assert torch.allclose(model(x, edges), twin(x, edges))
