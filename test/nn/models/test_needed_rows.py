import pytest
import torch

from torch_geometric import backend, nn
from torch_geometric.data import Data
from torch_geometric.loader import NeighborLoader


def results(model, batch, switch, edge_index):
    backend.use_fused_message_passing = switch
    try:
        out = model(batch.x, edge_index,
                    num_sampled_nodes_per_hop=batch.num_sampled_nodes,
                    num_sampled_edges_per_hop=batch.num_sampled_edges)
    finally:
        backend.use_fused_message_passing = None
    return out, torch.autograd.grad(out.square().sum(), [*model.parameters()])


def sampled():
    data = Data(x=torch.randn(300, 3).double(),
                edge_index=torch.randint(300, (2, 1500)))
    return next(iter(NeighborLoader(data, [3, 3, 3], batch_size=4)))


@pytest.mark.parametrize('norm', [None, 'batch_norm', 'layer_norm'])
@pytest.mark.parametrize('cls',
                         [nn.GraphSAGE, nn.GCN, nn.GAT, nn.GIN, nn.EdgeCNN])
def test_the_result_is_that_of_trimming_alone(cls, norm):
    batch, model = sampled(), cls(3, 4, 3, norm=norm).double()
    odd = batch.edge_index.clone()
    odd[1, -1] = batch.num_nodes - 1  # No sampler makes such an edge.
    for edge_index in (batch.edge_index, odd):
        torch.testing.assert_close(results(model, batch, None, edge_index),
                                   results(model, batch, False, edge_index))


@pytest.mark.parametrize('is_watched', [False, True])
def test_rows_are_spared_unless_they_are_seen(is_watched):
    batch, model, sizes = sampled(), nn.GraphSAGE(3, 4, 3).double(), []
    if is_watched:
        model.act.register_forward_hook(lambda *_: None)

    class Mode(torch.overrides.TorchFunctionMode):
        def __torch_function__(self, function, types, args=(), kwargs=None):
            if function is torch.nn.functional.relu:
                sizes.append(len(args[0]))
            return function(*args, **(kwargs or {}))

    with Mode():
        results(model, batch, None, batch.edge_index)
    counts = batch.num_sampled_nodes
    assert sizes[0] == sum(counts if is_watched else counts[:-1])


@pytest.mark.parametrize('dtype', [torch.float, torch.double])
@pytest.mark.parametrize('drawn', [0, 311, 312])
def test_dropout_keeps_its_bits(dtype, drawn):
    model = nn.GraphSAGE(3, 129, 2, 2, dropout=0.3).to(dtype)
    x, edge_index = torch.randn(1201, 3, dtype=dtype), torch.ones(2, 1).long()
    torch.manual_seed(0), torch.rand(2 * drawn)
    found, state = model(x, edge_index), torch.get_rng_state()

    torch.manual_seed(0), torch.rand(2 * drawn)
    x = torch.dropout(model.convs[0](x, edge_index).relu(), 0.3, True)
    assert found.equal(model.convs[1](x, edge_index))
    assert state.equal(torch.get_rng_state())
