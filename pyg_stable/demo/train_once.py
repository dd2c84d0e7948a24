"""Trains GIN and GAT deterministically, and saves weights and accuracies."""
import sys

import torch
import torch.nn.functional as F
from torch import Tensor

from pyg_stable.demo import graphs
from pyg_stable.demo.probes.common import DEVICE, fit_nodes, update
from torch_geometric.data import Batch
from torch_geometric.loader import DataLoader
from torch_geometric.nn import GAT, GIN, global_add_pool


def train_gin(epochs: int = 30) -> tuple[torch.nn.Module, float]:
    dataset = graphs.molecules()
    train = [graph for i, graph in enumerate(dataset) if i % 5]
    test = Batch.from_data_list(dataset[::5]).to(DEVICE)
    model = GIN(dataset[0].num_features, 32, num_layers=3, out_channels=2,
                norm='batch_norm').to(DEVICE)

    def predict(batch: Batch) -> Tensor:
        return global_add_pool(model(batch.x, batch.edge_index), batch.batch)

    optimizer = torch.optim.Adam(model.parameters(), lr=0.003)
    for _ in range(epochs):
        for batch in DataLoader(train, batch_size=32, shuffle=True):
            optimizer.zero_grad()
            batch = batch.to(DEVICE)
            losses = F.cross_entropy(predict(batch), batch.y, reduction='none')
            update(losses.mean(), optimizer)

    model.eval()
    return model, float((predict(test).argmax(-1) == test.y).float().mean())


def train_gat(epochs: int = 30) -> tuple[torch.nn.Module, float]:
    data = graphs.citations().to(DEVICE)
    model = GAT(data.num_features, 64, num_layers=2, heads=8, dropout=0.5,
                out_channels=int(data.y.max()) + 1).to(DEVICE)
    return model, fit_nodes(model, data, epochs)


def main(path: str) -> None:
    torch.use_deterministic_algorithms(True)
    results = {}
    for name, train in [('gin', train_gin), ('gat', train_gat)]:
        torch.manual_seed(0)
        model, accuracy = train()
        weights = torch.nn.utils.parameters_to_vector(model.parameters())
        results[name] = weights.detach().cpu(), accuracy
    torch.save(results, path)


if __name__ == '__main__':
    main(sys.argv[1])
