"""Holds each link metric to brute force, alone and in a collection."""
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from metric_samples import ITEMS, SAMPLES

from torch_geometric.metrics import LinkPredMetricCollection

ITEM = st.integers(-1, ITEMS - 1)
LABELS = st.lists(st.tuples(ITEM, st.sampled_from([0, 0.5, 1, 1, 3])),
                  max_size=5)


@st.composite
def mini_batches(draw):
    width = draw(st.integers(0, 4))
    ranking = st.lists(ITEM, min_size=width, max_size=width)
    return width, draw(st.lists(st.tuples(ranking, LABELS), max_size=4))


def as_tensors(width, users, dtype):
    rankings = torch.tensor([ranking for ranking, _ in users], dtype=dtype)
    rankings = rankings.view(len(users), width).t().contiguous().t()
    labels = torch.tensor([(i, *label) for i, (_, own) in enumerate(users)
                           for label in own]).view(-1, 3).flip(0)
    return rankings, labels[:, :2].t().to(dtype), labels[:, 2]


def truth(labels, is_weighted):
    return {
        item: weight if is_weighted else 1
        for item, weight in sorted(labels)
        if item >= 0 and (weight > 0 or not is_weighted)
    }


@settings(derandomize=True, database=None, deadline=None, max_examples=60)
@given(st.lists(mini_batches(), min_size=1, max_size=3), st.integers(1, 4),
       st.sampled_from([torch.long, torch.int32]))
def test_generated_rankings(batches, k, dtype):
    alone, inside = ({
        name: make(k)
        for name, (make, _) in SAMPLES.items()
    } for _ in 'ab')
    collection, seen = LinkPredMetricCollection(inside), []
    for width, users in batches:
        inputs = as_tensors(width, users, dtype)
        collection.update(*inputs)
        together = collection.compute()
        seen += users
        for name, metric in alone.items():
            metric.update(*inputs)
            right = SAMPLES[name][1](
                [(ranking[:k], truth(labels, 'weighted' in name))
                 for ranking, labels in seen], k)
            found = float(metric.compute()), float(together[name])
            assert found == pytest.approx((right, right), abs=1e-5), name
        assert all(map(torch.equal, inputs, as_tensors(width, users, dtype)))
