import pytest
import torch

import torch_geometric.transforms as T
from torch_geometric import EdgeIndex
from torch_geometric.data import Data, HeteroData

PAIR = torch.tensor([[0, 1], [1, 0]])


@pytest.mark.parametrize('count', [1, 2, 3])
def test_diffusion_keeps_all_entries_at_an_average_degree_of_all(count):
    data = Data(edge_index=PAIR[:, :2 * (count > 1)], num_nodes=count)
    gdc = T.GDC(
        sparsification_kwargs=dict(method='threshold', avg_degree=count))
    assert gdc(data).num_edges == count * count


@pytest.mark.parametrize('transform, width', [(T.Polar(), 2),
                                              (T.Spherical(), 3)])
def test_no_edges_have_no_coordinates(transform, width):
    out = transform(Data(pos=torch.ones(2, width), edge_index=PAIR[:, :0]))
    assert out.edge_attr.shape == (0, width)


def test_spectra_of_two_nodes():
    data = Data(x=torch.eye(2, 5), edge_index=PAIR)
    assert T.LaplacianLambdaMax()(data).lambda_max == pytest.approx(2)
    encoding = T.AddLaplacianEigenvectorPE(3, 'pe')(data).pe
    torch.testing.assert_close(encoding.abs(),
                               torch.tensor([[0.5**0.5, 0, 0]] * 2))


def test_shares_that_all_round_up_still_split():
    pytest.importorskip('networkx')
    split = T.NodePropertySplit('density', [0.25, 0.25, 0.25, 0.125, 0.125])
    out = split(Data(edge_index=PAIR, num_nodes=6))
    masks = [value for key, value in out.items() if key.endswith('mask')]
    assert sum(masks).tolist() == [1] * 6


def test_sorted_edges_keep_their_weights():
    edges = EdgeIndex(PAIR.flip(0), sort_order='col', sparse_size=(2, 2))
    data = Data(x=torch.tensor([[1.], [3.]]), edge_index=edges)
    assert T.SIGN(1)(data).x1.tolist() == [[3], [1]]


@pytest.mark.parametrize('count', [0, 1])
def test_walks_from_one_node(count):
    data = HeteroData(v={'num_nodes': 1})
    data['v', 'to', 'v'].edge_index = torch.zeros(2, count, dtype=torch.int32)
    out = T.AddRandomMetaPaths([[('v', 'to', 'v')] * 2])(data)
    assert out['metapath_0'].edge_index.tolist() == [[0] * count] * 2
