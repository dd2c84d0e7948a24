import collections
import itertools
import random

import numpy as np
import pytest
import torch

from torch_geometric import EdgeIndex, seed_everything
from torch_geometric.data import Data
from torch_geometric.transforms import RandomLinkSplit
from torch_geometric.utils import (
    add_random_edge,
    batched_negative_sampling,
    negative_sampling,
    structured_negative_sampling,
    train_test_split_edges,
)


def pairs(edge_index):
    return [tuple(pair) for pair in edge_index.t().tolist()]


@pytest.mark.parametrize('method', ['sparse', 'dense'])
@pytest.mark.parametrize('undirected', [False, True])
@pytest.mark.parametrize('num_edges', [0, 3, 12, 30, 70])
def test_negatives_are_found_and_are_no_edges(method, undirected, num_edges):
    seed_everything(0)
    for count in [2, 2, 2, 6, 14, 100]:
        edges = torch.randint(6, (2, num_edges))
        free = set(itertools.permutations(range(6), 2)) - set(pairs(edges))
        free -= set(pairs(edges.flip(0))) if undirected else set()
        edges = EdgeIndex(edges) if count == 6 else edges
        found = pairs(negative_sampling(edges, 6, count, method, undirected))
        assert set(found) <= free
        assert len(set(found)) == len(found) == min(count, len(free))


@pytest.mark.parametrize('method', ['sparse', 'dense'])
def test_most_negatives_are_drawn_uniformly(method):
    seed_everything(0)
    seen = collections.Counter()
    for _ in range(550):
        out = negative_sampling(torch.tensor([[0], [1]]), 4, 10, method)
        seen.update(pairs(out[:, :2]))
    assert len(seen) == 11 and all(60 < n < 140 for n in seen.values())


def test_a_split_of_all_negatives_is_random():
    seed_everything(0)
    data = Data(edge_index=torch.tensor([[0, 1, 2, 0], [1, 2, 0, 2]]),
                num_nodes=3)
    split = RandomLinkSplit(1, 1, split_labels=True,
                            add_negative_train_samples=False)
    seen = {pairs(split(data)[1].neg_edge_label_index)[0] for _ in range(20)}
    assert seen == {(1, 0), (2, 1)}


def test_a_batch_in_any_order_with_a_last_graph_without_edges():
    out = batched_negative_sampling(torch.tensor([[1], [3]]),
                                    torch.tensor([1, 0, 1, 0]), 5)
    assert sorted(pairs(out)) == [(0, 2), (2, 0), (3, 1)]


def test_a_node_without_a_negative_is_named():
    edges = torch.tensor([[0, 1, 1], [1, 0, 2]])
    with pytest.raises(ValueError, match='Node 1 has an edge to every'):
        structured_negative_sampling(edges, 3, contains_neg_self_loops=False)


def test_structured_negatives_past_the_range_of_int32():
    seed_everything(0)
    targets = torch.arange(45_000, 50_000)
    edges = torch.stack([torch.full_like(targets, 42_949), targets]).int()
    assert structured_negative_sampling(edges, 50_000)[2].max() < 45_000


@pytest.mark.filterwarnings('ignore:.*deprecated')
def test_the_old_split_knows_edges_in_either_direction():
    data = Data(edge_index=torch.tensor([[0, 2], [1, 1]]), num_nodes=3)
    mask = train_test_split_edges(data).train_neg_adj_mask
    assert mask.nonzero().tolist() == [[0, 2]]


def test_no_added_edges_are_indices():
    edges = torch.tensor([[0], [1]])
    assert add_random_edge(edges, training=False)[1].dtype == torch.long


def outcome(function, *args, **kwargs):
    random.seed(3)
    random.gauss(0, 1)  # It leaves a second value in the state.
    return np.asarray(function(*args, **kwargs)).tolist(), random.getstate()


def first_negatives(every, edges, reverses, count):
    free = 1 - len(edges) / len(every)
    found, taken = [], {*edges, *reverses}
    for _ in range(3):
        drawn = random.sample(every, int(1.1 * count / free))
        found += [pair for pair in drawn if pair not in taken]
        taken.update(drawn)
        if len(found) >= count:
            break
    return list(zip(*found[:count], strict=True))


@pytest.mark.parametrize('kind', ['directed', 'undirected', 'bipartite'])
@pytest.mark.parametrize('form', [torch.Tensor.int, torch.clone, EdgeIndex])
def test_a_seed_keeps_its_pairs(kind, form):
    torch.manual_seed(0)
    edge_index = torch.randint(250, (2, 3000))

    def is_pair(i, j):
        return i < j if kind == 'undirected' else kind == 'bipartite' or i != j

    every = [(i, j) for i in range(250) for j in range(250) if is_pair(i, j)]
    edges = [(i, j) for i, j in edge_index.t().tolist() if is_pair(i, j)]
    reverses = zip(*edge_index.flip(0).tolist(), strict=True)
    (rows, cols), state = outcome(first_negatives, every, edges,
                                  reverses if kind == 'undirected' else [],
                                  1500 if kind == 'undirected' else 3000)
    if kind == 'undirected':
        rows, cols = rows + cols, cols + rows

    given = form(edge_index)
    found = outcome(negative_sampling, given,
                    (250, 250) if kind == 'bipartite' else 250,
                    force_undirected=kind == 'undirected')
    assert found == ([rows, cols], state)
    assert given.tolist() == edge_index.tolist()
