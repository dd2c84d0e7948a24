"""Saves models and a data set, or loads them and checks their outputs."""
import sys
import warnings
from pathlib import Path

import torch


def models():
    from torch_geometric import nn

    return {
        'gcn': nn.GCN(16, 16, 2, norm='batch_norm', cached=True),
        'gat': nn.GAT(16, 16, 2),
        'gatv2': nn.GAT(16, 16, 2, v2=True),
        'gin': nn.GIN(16, 16, 2, norm='graph_norm'),
        'lstm': nn.GraphSAGE(16, 16, 1, aggr='lstm'),
        'sets': nn.SAGEConv(16, 16, nn.SetTransformerAggregation(16)),
        'transformer': nn.TransformerConv(16, 16),
        'gps': nn.GPSConv(16, nn.GraphConv(16, 16), attn_type='performer'),
        'pool': nn.SAGPooling(16),
    }


def data_set(folder, may_process=False):
    from torch_geometric.data import Data, InMemoryDataset

    class Rings(InMemoryDataset):
        processed_file_names = ['data.pt']

        def process(self):
            assert may_process, 'The stored data set was not found.'
            nodes = torch.arange(40).repeat_interleave(3)
            edges = torch.stack([(nodes + torch.arange(120) % 7) % 40, nodes])
            graphs = [Data(torch.randn(40, 16), edges) for _ in range(2)]
            self.save(graphs, self.processed_paths[0])

    rings = Rings(str(folder), log=False)
    rings.load(rings.processed_paths[0])
    return rings[1]


def output(model, x, edge_index):
    out = model.eval()(x, edge_index)
    return (out[0] if isinstance(out, tuple) else out).detach()


def save(folder):
    import torch_geometric

    # So that plans exist while the fork saves.
    torch_geometric.backend.use_fused_message_passing = True
    torch.manual_seed(0)
    data, built = data_set(folder, may_process=True), models()
    if hasattr(torch_geometric, 'amp'):  # Stock lacks their formulas.
        del built['gin'], built['lstm']
    inputs = (data.x, data.edge_index)
    outputs = {name: output(model, *inputs) for name, model in built.items()}
    states = {name: model.state_dict() for name, model in built.items()}
    torch.save(built, folder / 'models.pt')
    torch.save(states, folder / 'states.pt')
    torch.save((inputs, outputs), folder / 'expected.pt')


def check(loaded, folder):
    inputs, outputs = torch.load(folder / 'expected.pt', weights_only=True)
    found = {name: output(model, *inputs) for name, model in loaded.items()}
    torch.testing.assert_close(found, outputs, atol=1e-4, rtol=1e-4)


def load_models(folder):
    check(torch.load(folder / 'models.pt', weights_only=False), folder)


def load_states(folder):
    states = torch.load(folder / 'states.pt', weights_only=True)
    fresh = {name: model for name, model in models().items() if name in states}
    for name, model in fresh.items():
        model.load_state_dict(states[name])
    check(fresh, folder)


def load_data_set(folder):
    data = data_set(folder)
    inputs, _ = torch.load(folder / 'expected.pt', weights_only=True)
    assert all(map(torch.equal, (data.x, data.edge_index), inputs))


if __name__ == '__main__':
    warnings.simplefilter('ignore')
    globals()[sys.argv[1]](Path(sys.argv[2]))
