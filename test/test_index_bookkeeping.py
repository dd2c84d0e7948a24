"""Chains of operations on an `EdgeIndex` or an `Index`, and on a tensor."""
import random

import pytest
import torch

from torch_geometric import EdgeIndex, Index


def assigned(key, value):
    def run(index):
        index[key] = value
        return index

    return run


def through_row(index):
    index[1].add_(9)
    return index


def wrapped(function):
    return lambda x: function(x) if isinstance(x, (EdgeIndex, Index)) else x


ANY = [
    lambda x: x + 2,
    lambda x: (x + 3) - 1,
    lambda x: torch.tensor(1) + x,
    lambda x: x + x,
    lambda x: x.add_(1),
    lambda x: x.mul_(2),
    lambda x: x.copy_(x.flip(-1)),
    lambda x: x.flip(0),
    lambda x: x.flip(-1),
    lambda x: x[..., -3:],
    lambda x: x[..., :-1],
    lambda x: x[..., ::2],
    lambda x: x[..., torch.arange(x.size(-1)) % 3 > 0],
    lambda x: x.clone(),
    lambda x: x.int(),
    lambda x: torch.cat([x, x + 1], dim=-1),
    assigned((..., slice(1)), 11),
]
EDGES = [
    lambda x: x + torch.tensor([[1], [4]]),
    lambda x: x.flip([0, 1]),
    assigned(0, 7),
    lambda x: assigned((1, 0), 12)(x) if x.numel() else x,
    through_row,
    wrapped(lambda x: EdgeIndex(x, sparse_size=(x.get_num_rows() + 1, None))),
    wrapped(lambda x: EdgeIndex(x, sparse_size=(None, x.get_num_cols() + 2))),
    wrapped(lambda x: x.sparse_resize_(*(n + 1 for n in x.get_sparse_size()))),
]


def pointer(index, size):
    return [int((index < i).sum()) for i in range(size + 1)]


def check_edges(edges):
    edges.validate()
    plain = torch.tensor(edges.tolist(), dtype=torch.long).view(2, -1)
    rows, cols = edges.get_sparse_size()
    assert edges.to_vector().tolist() == (plain[0] * cols + plain[1]).tolist()
    for dim, form in enumerate([edges.get_csr, edges.get_csc]):
        if edges.is_sorted:
            (ptr, other), perm = form()
            ordered = plain if perm is None else plain[:, perm]
            assert ptr.tolist() == pointer(plain[dim], (rows, cols)[dim])
            assert ordered[dim].tolist() == sorted(plain[dim].tolist())
            assert other.tolist() == ordered[1 - dim].tolist()


@pytest.mark.parametrize('seed', range(60))
def test_chains_on_an_edge_index(seed):
    draw = random.Random(seed)
    torch.manual_seed(seed)
    plain = torch.randint(3, (2, 6)) * torch.tensor([[1], [2]])
    edges = EdgeIndex(plain.clone(), sparse_size=(4, 6))
    for _ in range(6):
        if draw.random() < 0.7:
            edges = edges.sort_by(draw.choice(['row', 'col'])).values
            plain = edges.as_tensor().clone()
        check_edges(edges)  # This fills the caches.
        step = draw.choice(ANY + EDGES)
        edges, plain = step(edges), step(plain)
        assert edges.tolist() == plain.tolist()
        edges = edges if isinstance(edges, EdgeIndex) else EdgeIndex(edges)
        check_edges(edges)


@pytest.mark.parametrize('size', [0, 1, 5])
@pytest.mark.parametrize('step', range(len(ANY)))
def test_operations_on_an_index(size, step):
    plain = torch.tensor([0, 0, 1, 3, 4])[5 - size:]
    index = Index(plain.clone(), dim_size=6, is_sorted=True).fill_cache_()
    out, plain = ANY[step](index), ANY[step](plain)
    assert out.tolist() == plain.tolist()
    if out.validate().is_sorted:
        assert out.get_indptr().tolist() == pointer(plain, out.get_dim_size())


def test_a_write_keeps_what_still_holds():
    edges = EdgeIndex([[0, 1], [1, 2]], sparse_size=(9, 9), sort_order='row')
    edges.mul_(2)
    assert (edges.sparse_size(), edges.sort_order) == ((9, 9), 'row')


def test_a_copy_of_no_edges_is_another_object():
    edges = EdgeIndex(torch.zeros(2, 0, dtype=torch.long))
    assert edges.int().dtype == torch.int32 and edges.dtype == torch.long


@pytest.mark.parametrize('order', ['row', 'col'])
@pytest.mark.parametrize('seed', range(5))
def test_product_of_repeated_edges(order, seed):
    torch.manual_seed(seed)
    plain = torch.randint(4, (2, 14))
    dense = torch.zeros(4, 4).index_put(tuple(plain), torch.ones(14), True)
    edges = EdgeIndex(plain, sparse_size=(4, 4)).sort_by(order).values
    index, value = edges.matmul(edges)
    assert index.to_dense(value).equal(dense @ dense)
    assert index.size(1) == (dense @ dense).count_nonzero()


WRITES = {
    'base': lambda plain, edges, view: edges.__setitem__((0, 1), 0),
    'row': lambda plain, edges, view: edges[0][1:2].zero_(),
    'shift': lambda plain, edges, view: edges[0, 1:].sub_(1),
    'plain': lambda plain, edges, view: plain.__setitem__((0, 1), 0),
    'unwrapped': lambda plain, edges, view: view.as_tensor()[0].zero_(),
}


@pytest.mark.parametrize('write', WRITES)
def test_each_alias_follows_a_write(write):
    plain = torch.tensor([[0, 1, 2], [1, 2, 0]])
    edges = EdgeIndex(plain, sparse_size=(3, 3), sort_order='row')
    view, row = edges.fill_cache_()[:, :2].fill_cache_(), edges[0]
    WRITES[write](plain, edges, view)

    x = torch.tensor([[1.0], [10], [100]])
    for alias in (view, edges):
        source, target = alias.as_tensor()
        assert alias.matmul(x).equal((x * 0).index_add(0, source, x[target]))
    assert row.get_indptr().diff().equal(plain[0].bincount(minlength=3))
