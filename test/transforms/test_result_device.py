import pytest
import torch

import torch_geometric.transforms as T
from torch_geometric.data import Data, HeteroData
from torch_geometric.nn import MeshCNNConv
from torch_geometric.testing import withCUDA
from torch_geometric.utils import train_test_split_edges


@pytest.mark.parametrize('dtype', [torch.float32, torch.float64])
def test_mesh_messages_follow_the_input(dtype):
    conv = MeshCNNConv(3, 2).to('meta', dtype)
    out = conv.message(torch.empty(24, 3, device='meta', dtype=dtype))
    assert (out.device.type, out.dtype) == ('meta', dtype)


def test_node_masks_follow_the_graph():
    data = T.RandomNodeSplit(num_val=1,
                             num_test=1)(Data(y=torch.zeros(4, device='meta'),
                                              num_nodes=4))
    assert data.train_mask.is_meta and data.test_mask.is_meta


@withCUDA
@pytest.mark.filterwarnings('ignore:.*deprecated')
@pytest.mark.parametrize('transform', [
    T.RandomNodeSplit('random', 1, 1, 1, 1),
    T.AddLaplacianEigenvectorPE(2),
    T.ToDense(),
    train_test_split_edges,
])
def test_results_are_on_the_device_of_the_graph(device, transform):
    nodes = torch.arange(8, device=device)
    data = transform(
        Data(y=nodes % 2, edge_index=torch.stack([nodes, nodes.roll(1)]),
             num_nodes=8))
    tensors = [x for _, x in data if isinstance(x, torch.Tensor)]
    assert {x.device for x in tensors} == {nodes.device}


@withCUDA
def test_random_metapaths_on_the_device(device):
    data, nodes = HeteroData(), torch.arange(3, device=device)
    data['v'].num_nodes = 3
    data['v', 'v'].edge_index = torch.stack([nodes, nodes.roll(1)])
    data = T.AddRandomMetaPaths([[('v', 'v')] * 2])(data)
    assert data['metapath_0'].edge_index.equal(
        torch.stack([nodes, nodes.roll(2)]))
