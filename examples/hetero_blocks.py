"""Trains on a graph with types, computing only the rows that are read."""
import torch
import torch.nn.functional as F

import torch_geometric.transforms as T
from torch_geometric.data import HeteroData
from torch_geometric.loader import NeighborLoader, to_blocks
from torch_geometric.nn import HeteroConv, SAGEConv

PAPERS, TOPICS, WIDTH = 2000, 4, 16


def make_graph() -> HeteroData:
    """Only the features of a paper's authors tell its topic."""
    data, topic = HeteroData(), torch.arange(PAPERS) % TOPICS
    data['paper'].x, data['paper'].y = torch.randn(PAPERS, WIDTH), topic
    data['author'].x = torch.randn(PAPERS, WIDTH) + 2 * torch.eye(WIDTH)[topic]
    paper = torch.arange(PAPERS).repeat(5)
    author = torch.randint(PAPERS // TOPICS,
                           paper.shape) * TOPICS + topic[paper]
    data['author', 'writes', 'paper'].edge_index = torch.stack([author, paper])
    return T.ToUndirected()(data)


def main() -> None:
    torch.manual_seed(0)
    data = make_graph()
    convs = torch.nn.ModuleList(
        HeteroConv({kind: SAGEConv(WIDTH, width)
                    for kind in data.edge_types}) for width in (WIDTH, TOPICS))
    optimizer = torch.optim.Adam(convs.parameters(), lr=0.02)
    loader = NeighborLoader(data, [5, 5], 'paper', batch_size=100,
                            shuffle=True)

    for epoch in (1, 2):
        right = 0
        for batch in loader:
            x = batch.x_dict
            for conv, block in zip(convs, to_blocks(batch), strict=True):
                out = conv(block.pair(x), block.edge_index)
                x = {kind: rows.relu() for kind, rows in out.items()}
            y = batch['paper'].y[:batch['paper'].batch_size]
            optimizer.zero_grad()
            F.cross_entropy(out['paper'], y).backward()
            optimizer.step()
            right += int((out['paper'].argmax(dim=1) == y).sum())
        print(f'Epoch {epoch}: {right / PAPERS:.1%} of the papers right.')
    assert right / PAPERS > 0.9


if __name__ == '__main__':
    main()
