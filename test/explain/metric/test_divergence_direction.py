import math

import pytest
import torch

from torch_geometric.explain import DummyExplainer, Explainer, unfaithfulness

WHOLE, MASKED = [0.9, 0.1], [0.5, 0.5]
OUTPUTS = {
    ('multiclass', 'raw'): lambda x: x,
    ('multiclass', 'probs'): lambda x: x.softmax(-1),
    ('multiclass', 'log_probs'): lambda x: x.log_softmax(-1),
    ('binary', 'raw'): lambda x: x[:, 0],
    ('binary', 'probs'): lambda x: x[:, :1].sigmoid(),
}


@pytest.mark.parametrize('mode, kind', OUTPUTS)
@pytest.mark.parametrize('index', [None, 1])
def test_direction(mode, kind, index):
    class Model(torch.nn.Module):
        def forward(self, x, edge_index):
            return OUTPUTS[mode, kind](x)

    config = dict(mode=f'{mode}_classification', task_level='node',
                  return_type=kind)
    explainer = Explainer(Model(), DummyExplainer(), 'model', config,
                          node_mask_type='attributes')
    explanation = explainer(torch.tensor([[math.log(9), 0]] * 3),
                            torch.tensor([[0], [0]]), index=index)
    explanation.node_mask = torch.zeros(3, 2)
    divergence = sum(a * math.log(a / b)
                     for a, b in zip(WHOLE, MASKED, strict=True))
    assert unfaithfulness(explainer, explanation) == pytest.approx(
        1 - math.exp(-divergence), abs=1e-6)
