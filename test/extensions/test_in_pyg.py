"""PyG, with the built-in extensions as its only ones."""
import pytest
import torch
import torch_sparse
from torch_sparse import SparseTensor

import torch_geometric.transforms as T
from torch_geometric import typing
from torch_geometric.data import Batch, Data
from torch_geometric.loader import NeighborSampler
from torch_geometric.loader.ibmb_loader import IBMBBatchLoader, IBMBNodeLoader
from torch_geometric.nn import GCNConv, PANConv, SAGEConv
from torch_geometric.utils import to_dense_adj

pytestmark = pytest.mark.usefixtures('built_in')


def graph(size=12):
    edge_index = (torch.rand(size, size) < 0.3).nonzero().t()
    return Data(x=torch.randn(size, 4), edge_index=edge_index)


def dense(data):
    return to_dense_adj(data.edge_index, max_num_nodes=data.num_nodes)[0].t()


def test_the_flags():
    assert typing.SparseTensor is SparseTensor
    assert typing.WITH_TORCH_SPARSE and typing.WITH_TORCH_SCATTER
    assert typing.WITH_PYG_LIB and typing.WITH_SPLINE and typing.WITH_KNN
    assert not any(value for name, value in vars(typing).items()
                   if name.startswith('WITH_COMPILED'))


def test_to_sparse_tensor_serves_both_kinds_of_user():
    data = graph()
    adj, wanted = T.ToSparseTensor()(data).adj_t, dense(data)
    assert isinstance(adj, SparseTensor)
    assert adj.to_symmetric().to_dense().equal((wanted + wanted.t()).sign())

    for out in [
            torch.sparse.mm(adj, data.x),
            torch.spmm(adj, data.x), adj @ data.x,
            torch_sparse.matmul(adj, data.x)
    ]:
        torch.testing.assert_close(out, wanted @ data.x)
    csr = wanted.to_sparse_csr()
    assert adj.crow_indices().equal(csr.crow_indices())
    assert adj.values().equal(csr.values()) and adj.layout == csr.layout
    assert adj.size() == adj.shape == csr.shape
    assert torch.ones(1, device=adj.device).device == adj.device()


@pytest.mark.parametrize('layer', [GCNConv, SAGEConv])
def test_a_layer_on_a_batch_of_matrices(layer):
    graphs, conv = [graph(), graph(7)], layer(4, 3)
    plain = Batch.from_data_list(graphs)
    sparse = Batch.from_data_list([T.ToSparseTensor()(x) for x in graphs])
    torch.testing.assert_close(conv(sparse.x, sparse.adj_t),
                               conv(plain.x, plain.edge_index))
    assert sparse[1].adj_t.to_dense().equal(dense(graphs[1]))


def test_pan_conv_sums_the_powers():
    data, conv = graph(), PANConv(4, 3, filter_size=2)
    adj = dense(data)
    paths = 0.5 * torch.eye(12) + 0.25 * adj + 0.125 * adj @ adj
    scale = (paths > 0).sum(1).pow(-0.5)
    torch.testing.assert_close(
        conv(data.x, data.edge_index)[0],
        conv.lin(scale[:, None] * paths * scale @ data.x))


@pytest.mark.filterwarnings('ignore:.*deprecated')
def test_the_old_neighbor_sampler():
    data = graph(30)
    for size, nodes, hops in NeighborSampler(data.edge_index, [2, 3],
                                             batch_size=8):
        assert hops[-1].size[1] == size
        for (edge_index, edges, _), limit in zip(hops, [3, 2], strict=True):
            assert nodes[edge_index].equal(data.edge_index[:, edges])
            assert edge_index[1].bincount().max() <= limit


@pytest.mark.parametrize('kind', ['batch', 'node'])
def test_an_ibmb_loader_gives_each_output_node_once(kind):
    pytest.importorskip('numba' if kind == 'node' else 'pymetis')
    data = T.ToUndirected()(graph(30))
    data.y, nodes = torch.arange(30), torch.arange(20)
    loader = (IBMBBatchLoader(data, 'rand', 3, nodes, batch_size=1)
              if kind == 'batch' else IBMBNodeLoader(data, 'rand', nodes, 4, 5,
                                                     batch_size=1))
    found = torch.cat([batch.y[batch.output_node_mask] for batch in loader])
    assert found.sort()[0].equal(nodes)
