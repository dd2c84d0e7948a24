"""Generates small stand-ins for the data sets that examples would download.

Usage: python stand_ins.py FOLDER

Each has the attributes of the real set, and labels that a model can learn.
"""
import sys
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from torch_geometric import datasets
from torch_geometric.data import Data, HeteroData
from torch_geometric.nn import knn_graph
from torch_geometric.utils import to_undirected

_CORNERS = torch.cat([torch.eye(3), -torch.eye(3)])
_FACES = torch.cartesian_prod(*torch.arange(6).view(2, 3).t()).t()


def _alike(sources: int, targets: int, count: int, classes: int) -> Tensor:
    """Draws distinct edges whose ends are equal, modulo `classes`."""
    ends = torch.stack([
        torch.randint(size // classes, (count, ))
        for size in (sources, targets)
    ])
    return (ends * classes + torch.randint(classes, (count, ))).unique(dim=1)


def _labelled(size: int) -> dict[str, Tensor]:
    y, part = torch.arange(size) % 5, torch.randint(4, (size, ))
    return dict(x=torch.randn(size, 16) + torch.eye(16)[y], y=y,
                train_mask=part < 2, val_mask=part == 2, test_mask=part == 3)


def network(size: int) -> Data:
    return Data(edge_index=to_undirected(_alike(size, size, 3 * size, 5)),
                **_labelled(size))


def tissue() -> Data:
    data = network(300)
    return Data(data.x, data.edge_index, y=torch.eye(5)[data.y])


def digit(number: int) -> Data:
    """The left half is bright for one class, and the right for the other."""
    pos, y = torch.rand(75, 2) * 27, number % 2
    x = ((pos[:, :1] > 13.5) == y).float()
    return Data(x, to_undirected(knn_graph(pos, 6)), pos=pos,
                y=torch.tensor([y * 9]))


def bodies(count: int) -> list[Data]:
    """One mesh in many poses, as after the example's `pre_transform`."""
    pos = torch.rand(60, 3, generator=torch.Generator().manual_seed(0))
    edge_index = to_undirected(knn_graph(pos, 5))
    return [
        Data(torch.ones(60, 1), edge_index, y=torch.tensor([0]),
             pos=pos + 0.005 * torch.randn(60, 3)) for _ in range(count)
    ]


def furniture(number: int) -> Data:
    """An octahedron that is flat along the axis of its class."""
    scale = 0.8 + 0.2 * torch.rand(3)
    scale[number % 3] *= 0.2
    return Data(pos=_CORNERS * scale, face=_FACES,
                y=torch.tensor([number % 3]))


def airplane() -> Data:
    pos = torch.rand(1024, 3) * 2 - 1
    y = 2 * (pos[:, 0] > 0) + (pos[:, 1] > 0)
    return Data(pos / pos.norm(dim=1, keepdim=True), y=y, pos=pos, category=0)


def academia() -> HeteroData:
    data = HeteroData(paper=_labelled(2000))
    for kind in ('author', 'institution', 'field_of_study'):
        data[kind].x = _labelled(2000)['x']
    for edge_type in [('author', 'affiliated_with', 'institution'),
                      ('author', 'writes', 'paper'),
                      ('paper', 'cites', 'paper'),
                      ('paper', 'has_topic', 'field_of_study')]:
        data[edge_type].edge_index = _alike(2000, 2000, 4000, 5)
    return data


def ratings() -> HeteroData:
    data = HeteroData(user=dict(num_nodes=100),
                      movie=dict(x=_labelled(500)['x']))
    edge_index = _alike(100, 500, 2500, 5)
    data['user', 'rates', 'movie'].update(
        dict(edge_index=edge_index, edge_label=4 + edge_index[1] % 5 // 3,
             time=torch.randperm(edge_index.size(1))))
    return data


def purchases() -> HeteroData:
    data = HeteroData()
    for kind in ('user', 'item', 'category'):
        data[kind].num_nodes = 500
    edge_index = _alike(500, 500, 8000, 5)
    data['user', 'to', 'item'].update(
        dict(edge_index=edge_index, time=edge_index[0],
             behavior=edge_index[0]))
    data['item', 'to', 'category'].edge_index = _alike(500, 500, 500, 5)
    return data


def write(cls: Any, root: Path, files: list[list], **options: Any) -> None:
    """Leaves empty raw files, and a processed file for each list."""
    class StandIn(cls):
        def download(self) -> None:
            for path in map(Path, self.raw_paths):
                path.parent.mkdir(parents=True, exist_ok=True)
                path.touch()

        def process(self) -> None:
            for path, items in zip(self.processed_paths, files, strict=True):
                self.save(items, path)

    StandIn(str(root), **options)
    for record in root.rglob('pre_*.pt'):
        record.unlink()


def main(folder: Path) -> None:
    torch.manual_seed(0)
    write(datasets.Reddit, folder / 'Reddit', [[network(6000)]])
    write(datasets.Flickr, folder / 'Flickr', [[network(3000)]])
    write(datasets.PPI, folder / 'PPI',
          [[tissue() for _ in range(n)] for n in (4, 2, 2)])
    write(datasets.MNISTSuperpixels, folder / 'MNIST',
          [[*map(digit, range(n))] for n in (256, 32)])
    write(datasets.FAUST, folder / 'FAUST', [bodies(16), bodies(4)])
    for name in ('ModelNet10', 'modelnet10'):
        write(datasets.ModelNet, folder / name,
              [[*map(furniture, range(n))] for n in (12, 6)])
    write(datasets.ShapeNet, folder / 'ShapeNet',
          [[airplane() for _ in range(4)]] * 4, categories='Airplane')
    for root in (folder / 'OGB', folder):
        write(datasets.OGB_MAG, root, [[academia()]],
              preprocess='metapath2vec')
    write(datasets.MovieLens, folder / 'MovieLens', [[ratings()]])
    write(datasets.Taobao, folder / 'Taobao', [[purchases()]])


if __name__ == '__main__':
    main(Path(sys.argv[1]))
