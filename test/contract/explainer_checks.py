"""Each explainer on a planted graph, whose answer is known."""
import contextlib
import copy
import dataclasses
from collections.abc import Callable
from functools import partial

import torch
from contract_samples import because

from pyg_stable.checks.layer.measure import Violation
from pyg_stable.checks.layer.subject import seed
from torch_geometric import explain, nn
from torch_geometric.contrib.explain import PGMExplainer

# Node 0 hears the nodes 1 to 4. Only node 3, and so its edge, has a signal.
X = torch.tensor([[0., 1], [0, 1], [0, 1], [8, 0], [0, 1]])
STAR = torch.tensor([[1, 2, 3, 4], [0, 0, 0, 0]])
LOOPS = torch.arange(5).repeat(2, 1)
CITES, CITED = ('v', 'cites', 'v'), ('v', 'rev_cites', 'v')


class Planted(torch.nn.Module):
    """Class 1 needs the signal, which also draws the attention."""
    def __init__(self):
        super().__init__()
        self.conv = nn.GATConv(2, 2, bias=False)
        self.conv.lin.weight.data = torch.tensor([[0., 0], [1, 0]])
        self.conv.att_src.data.fill_(0.5)
        self.conv.att_dst.data.zero_()
        self.norm = torch.nn.BatchNorm1d(2)
        self.norm.bias.data[0] = 2

    def forward(self, x, edge_index):
        return self.norm(self.conv(x, edge_index))


class Typed(torch.nn.Module):
    def __init__(self):
        super().__init__()
        model = Planted()
        self.convs = nn.HeteroConv(
            {key: copy.deepcopy(model.conv)
             for key in (CITES, CITED)})
        self.norm = model.norm

    def forward(self, x, edge_index):
        return self.norm(self.convs(x, edge_index)['v'])


@dataclasses.dataclass
class Sample:
    make: Callable
    mask: str = 'edge_mask'
    needs: str = 'torch'
    exempt: dict = dataclasses.field(default_factory=dict)

    def run(self, model, x, edges, index=0):
        seed(0)
        algorithm = self.make()
        learns = isinstance(algorithm, explain.PGExplainer)
        config = dict(mode='multiclass_classification', task_level='node',
                      return_type='raw')
        masks = {f'{self.mask}_type': 'object'}
        explainer = explain.Explainer(model, algorithm,
                                      'phenomenon' if learns else 'model',
                                      config, **masks)
        target = dict(target=torch.ones(5, dtype=torch.long)) if learns else {}
        for epoch in range(algorithm.epochs if learns else 0):
            algorithm.train(epoch, model, x, edges, index=index, **target)
        return explainer(x, edges, index=index, **target)


UNTYPED = because('it takes no heterogeneous graph', 'planted/types')
EXPLAINERS = {
    'GNNExplainer':
    Sample(partial(explain.GNNExplainer, 30, 0.1, edge_ent=0)),
    'PGExplainer':
    Sample(partial(explain.PGExplainer, 60, 0.01, edge_ent=0)),
    'AttentionExplainer':
    Sample(explain.AttentionExplainer),
    'GraphMaskExplainer':
    Sample(partial(explain.GraphMaskExplainer, 1, 200, log=False),
           exempt=UNTYPED),
    'CaptumExplainer':
    Sample(partial(explain.CaptumExplainer, 'Saliency'), needs='captum'),
    'DummyExplainer':
    Sample(explain.DummyExplainer, exempt=because('its scores are random',
                                                  'planted')),
    'PGMExplainer':
    Sample(PGMExplainer, 'node_mask', 'pgmpy', UNTYPED),
}


def model_unchanged(sample):
    def compare(index):
        model = Planted()
        model.conv.eval()
        twin = copy.deepcopy(model)
        with contextlib.suppress(*[IndexError] * bool(index)):
            sample.run(model, X, STAR, index)
        torch.testing.assert_close(model.state_dict(), twin.state_dict())
        torch.testing.assert_close(model(X, STAR), twin(X, STAR))
        if any(p.grad is not None or not p.requires_grad
               for p in model.parameters()):
            raise Violation('a weight is frozen, or has a gradient')
        if not model.norm.training or model.conv.training:
            raise Violation('a mode has changed')

    yield 'after an explanation', partial(compare, 0)
    yield 'after an error', partial(compare, 99)


def planted(sample):
    def find(edges, is_typed=False):
        if is_typed:
            given = {CITES: edges.flip(0), CITED: edges}
            out = sample.run(Typed(), {'v': X}, given)[CITED]
        else:
            out = sample.run(Planted(), X, edges)
        if sample.mask == 'edge_mask':
            scores, is_answer = out.edge_mask, edges[0] == 3
            is_answer &= edges[1] == 0
        else:  # The node that is explained always counts.
            scores, is_answer = out.node_mask[1:, 0], torch.arange(1, 5) == 3
        if not scores[is_answer] > scores[~is_answer].max():
            raise Violation(f'the signal is not first in {scores.tolist()}')

    yield 'plain', partial(find, STAR)
    yield 'one loop', partial(find, torch.cat([LOOPS[:, :1], STAR], dim=1))
    yield 'all loops', partial(find, torch.cat([LOOPS, STAR], dim=1))
    yield 'types', partial(find, STAR, True)


CHECKS = {'model unchanged': model_unchanged, 'planted': planted}
