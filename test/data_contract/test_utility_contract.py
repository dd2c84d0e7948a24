"""Holds each graph utility to the contract."""
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from utility_samples import SAMPLES, UNSAMPLED, Graph

import torch_geometric.utils

pytestmark = pytest.mark.filterwarnings('ignore::UserWarning')


def test_each_public_utility_has_a_sample_or_a_reason():
    excused = ' '.join(UNSAMPLED.values()).split()
    assert sorted(torch_geometric.utils.__all__) == sorted(
        [*{name.split(' ')[0]
           for name in SAMPLES}, *excused])


@st.composite
def batches(draw):
    batch = draw(st.lists(st.integers(0, 2), min_size=1, max_size=7))
    pairs = [(i, j) for i, a in enumerate(batch) for j, b in enumerate(batch)
             if a == b]
    return batch, draw(st.lists(st.sampled_from(pairs), max_size=14))


@pytest.mark.parametrize('run', dict.fromkeys(SAMPLES.values()))
@settings(derandomize=True, database=None, deadline=None, max_examples=30)
@given(drawn=batches(), dtype=st.sampled_from([torch.long, torch.int32]))
def test_generated_graphs(run, drawn, dtype):
    def build():
        batch, edges = (torch.tensor(x, dtype=dtype) for x in drawn)
        return Graph(len(batch),
                     edges.view(-1, 2).t().contiguous(),
                     torch.arange(1.0, len(edges) + 1), batch)  # yapf: disable

    torch.manual_seed(0)
    graph = build()
    found, right = run(graph)
    assert found == right
    assert all(map(torch.equal, graph[1:], build()[1:])), 'the input changed'
