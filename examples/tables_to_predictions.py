"""From Parquet tables to a saved prediction for each node.

    torchrun --standalone --nproc-per-node 2 examples/tables_to_predictions.py

It also runs with plain `python`. Stop it at any time: the next start goes on
from its last checkpoint, and ends with the same weights.
"""
import argparse
import os
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import torch
import torch.distributed as dist
import torch.nn.functional as F

import pyg_stable
from torch_geometric.data import OnDiskGraph, Table
from torch_geometric.io import fs
from torch_geometric.loader import NeighborLoader
from torch_geometric.nn import GraphSAGE, layerwise_inference

CLASSES, DEGREE, FEATURES, EPOCHS = 4, 10, 8, 2


def write_tables(folder: Path, count: int) -> None:
    """Users follow their own class, which their features show only faintly."""
    draw = np.random.default_rng(0)
    names, y = np.char.add(
        'user-',
        np.arange(count).astype(str)), np.arange(count) % CLASSES
    x = draw.normal(size=(count, FEATURES)) + np.eye(FEATURES)[y]
    pq.write_table(pa.table(dict(name=names, profile=list(x), group=y)),
                   folder / 'users.parquet')
    dst = draw.integers(count, size=count * DEGREE)
    src = draw.integers(count // CLASSES, size=len(dst)) * CLASSES + y[dst]
    pq.write_table(pa.table(dict(who=names[src], whom=names[dst])),
                   folder / 'draft')
    os.replace(folder / 'draft', folder / 'follows.parquet')


def train(graph: OnDiskGraph, model: torch.nn.Module, folder: Path,
          rank: int) -> None:
    seeds = torch.arange(graph.to_data().num_nodes // 2)
    loader = NeighborLoader(graph, [10, 5], seeds, batch_size=64, shuffle=True,
                            distributed=True)
    optimizer = torch.optim.Adam(model.parameters(), lr=0.01)
    parts: dict = dict(model=model, optimizer=optimizer)

    first_epoch, path = 0, folder / 'checkpoint.pt'
    if path.exists():
        saved = torch.load(path, weights_only=True)
        for name, part in parts.items():
            part.load_state_dict(saved[name])
        first_epoch, own = saved['epoch'], saved['ranks'][rank]
        loader.load_state_dict(own['loader'])
        pyg_stable.set_random_state(own['random'])

    shared = torch.nn.parallel.DistributedDataParallel(
        model) if dist.is_initialized() else model
    for epoch in range(first_epoch, EPOCHS):
        for batch in loader:
            optimizer.zero_grad()
            out = shared(batch.x, batch.edge_index)[:batch.batch_size]
            loss = F.cross_entropy(out, batch.y[:len(out)])
            loss.backward()
            optimizer.step()

            # A long job would save less often.
            ranks = gather(
                dict(loader=loader.state_dict(),
                     random=pyg_stable.get_random_state()))
            if rank == 0:
                saved = {name: p.state_dict() for name, p in parts.items()}
                fs.torch_save(dict(saved, epoch=epoch, ranks=ranks), str(path))
                print(f'Epoch {epoch}: loss {loss:.3f}', flush=True)


def gather(value: object) -> list:
    values = [value] * (dist.get_world_size() if dist.is_initialized() else 1)
    if dist.is_initialized():
        dist.all_gather_object(values, value)
    return values


def predict(graph: OnDiskGraph, model: torch.nn.Module, folder: Path) -> None:
    logits = layerwise_inference(model.eval(), graph,
                                 out=folder / 'logits.npy')
    groups = logits.argmax(dim=1)
    pq.write_table(pa.table(dict(name=graph.node_ids(), group=groups.numpy())),
                   folder / 'predictions.parquet')
    is_right = (groups == graph.to_data().y)[len(groups) // 2:]
    print(f'{is_right.float().mean():.1%} of the unseen users are right.')
    assert is_right.float().mean() > 0.8  # Features alone give about 55%.


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('--folder', type=Path, default=Path('data/users'))
    parser.add_argument('--users', type=int, default=4000)
    args = parser.parse_args()

    if 'RANK' in os.environ:
        dist.init_process_group('gloo')
    rank = int(os.environ.get('RANK', 0))
    pyg_stable.make_repeatable(rank)
    if rank == 0 and not (args.folder / 'follows.parquet').exists():
        args.folder.mkdir(parents=True, exist_ok=True)
        write_tables(args.folder, args.users)
    gather(None)  # The others wait for the tables.

    graph = OnDiskGraph.from_tables(  # One rank builds it, and only once.
        args.folder / 'graph',
        nodes=Table(args.folder / 'users.parquet', id='name', x=['profile'],
                    y='group'), edges=Table(args.folder / 'follows.parquet',
                                            src='who', dst='whom'))
    model = GraphSAGE(FEATURES, 32, 2, CLASSES, dropout=0.1)
    train(graph, model, args.folder, rank)
    if dist.is_initialized():
        dist.destroy_process_group()
    if rank == 0:
        predict(graph, model, args.folder)


if __name__ == '__main__':
    main()
