"""A converted model equals a plain loop over the types, in both modes."""
import copy
import pickle

import pytest
import torch
import torch.nn.functional as F
from hypothesis import given, settings
from hypothesis import strategies as st

from torch_geometric import nn
from torch_geometric.nn._type_names import find_name

NAMES = st.sampled_from(['a', 'a1', 'a_1', 'a b', 'a_b', 'a__a', 'in', 'keys'
                         ]) | st.text('a1_ .#/"é', min_size=1, max_size=3)
REDUCE = dict(sum=torch.sum, mean=torch.mean, max=torch.amax, min=torch.amin,
              mul=torch.prod)
seeded = settings(max_examples=15, derandomize=True, deadline=None,
                  database=None)

pytestmark = pytest.mark.filterwarnings('ignore::UserWarning')


class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.lin, self.conv = nn.Linear(2, 2), nn.GraphConv(2, 2)

    def forward(self, x, edge_index):
        x = self.conv(self.lin(x), edge_index)
        return x + 1 if self.training else F.relu(x)


@st.composite
def graphs(draw):
    types = draw(st.lists(NAMES, min_size=1, max_size=3, unique=True))
    ends = st.sampled_from(types)
    links = [(draw(ends), draw(NAMES), end) for end in types]
    links += draw(st.lists(st.tuples(ends, NAMES, ends), max_size=3))
    torch.manual_seed(0)
    x = {key: torch.randn(3 + i, 2) for i, key in enumerate(types)}
    return x, {link: torch.randint(3, (2, 4)) for link in links}


def in_each_form(model):
    for form in (model, copy.deepcopy(model),
                 pickle.loads(pickle.dumps(model))):
        yield form.train(), lambda x: x + 1
        yield form.eval(), F.relu


@seeded
@given(graphs(), st.sampled_from(list(REDUCE)))
def test_to_hetero(graph, aggr):
    x, edges = graph
    model = nn.to_hetero(Model(), (list(x), list(edges)), aggr)
    assert (len(model.lin), len(model.conv)) == (len(x), len(edges))
    h = {key: model.lin[find_name(model.lin, key)](x[key]) for key in x}
    parts = {key: [] for key in x}
    for link, index in edges.items():
        conv = model.conv[find_name(model.conv, link)]
        parts[link[2]].append(conv((h[link[0]], h[link[2]]), index))
    for form, last in in_each_form(model):
        torch.testing.assert_close(
            form(x, edges),
            {key: last(REDUCE[aggr](torch.stack(parts[key]), 0))
             for key in x})


@seeded
@given(graphs(), st.integers(1, 3))
def test_to_hetero_with_bases(graph, num_bases):
    x, edges = graph
    model = nn.to_hetero_with_bases(Model(), (list(x), list(edges)), num_bases)
    h = {key: model.lin(value) for key, value in x.items()}
    out = dict.fromkeys(x, 0)
    for conv in model.conv.convs:
        sums = {key: torch.zeros_like(value) for key, value in h.items()}
        for scale, link in zip(conv.edge_type_weight[0], edges, strict=True):
            for source, target in edges[link].t().tolist():
                sums[link[2]][target] += scale * h[link[0]][source]
        for key in x:
            out[key] += conv.lin_rel(sums[key]) + conv.lin_root(h[key])
    for form, last in in_each_form(model):
        torch.testing.assert_close(form(x, edges),
                                   {key: last(out[key])
                                    for key in x})


def test_to_fixed_size():
    model = nn.Sequential('x, batch', [(nn.SumAggregation(), 'x, batch -> x')])
    out = nn.to_fixed_size(model, 3)(torch.ones(3, 1), torch.tensor([0, 1, 1]))
    assert out.tolist() == [[1], [2], [0]]
