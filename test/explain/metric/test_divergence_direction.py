import math

import pytest
import torch

from torch_geometric.corrections import set_corrected_results
from torch_geometric.explain import DummyExplainer, Explainer, unfaithfulness

WHOLE, MASKED = [0.9, 0.1], [0.5, 0.5]
OUTPUTS = {
    'raw': lambda x: x,
    'probs': lambda x: x.softmax(-1),
    'log_probs': lambda x: x.log_softmax(-1),
}


@pytest.mark.parametrize('kind', OUTPUTS)
@pytest.mark.parametrize('mode, p, q', [(True, WHOLE, MASKED),
                                        (False, MASKED, WHOLE)])
def test_direction(kind, mode, p, q):
    class Model(torch.nn.Module):
        def forward(self, x, edge_index):
            return OUTPUTS[kind](x)

    config = dict(mode='multiclass_classification', task_level='node',
                  return_type=kind)
    explainer = Explainer(Model(), DummyExplainer(), 'model', config,
                          node_mask_type='attributes')
    explanation = explainer(torch.tensor([[math.log(9), 0]]),
                            torch.tensor([[0], [0]]))
    explanation.node_mask = torch.zeros(1, 2)
    with set_corrected_results(mode):
        found = unfaithfulness(explainer, explanation)
    divergence = sum(a * math.log(a / b) for a, b in zip(p, q, strict=True))
    assert found == pytest.approx(1 - math.exp(-divergence), abs=1e-6)
