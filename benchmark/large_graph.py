"""Builds a graph on disk, and trains on it beside the same graph in memory.

Each step is a process of its own. It needs Linux, and at the full size 25 GB
of disk and 12 GB of memory.
"""
import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch

NODES, DEGREE, FEATURES, CLASSES = 5_000_000, 20, 256, 16
SEEDS, FAN_OUTS, BATCH_SIZE = 102_400, [15, 10], 1024


def generate(folder: Path, nodes: int) -> None:
    draw = np.random.default_rng(0)
    np.save(folder / 'y.npy', draw.integers(CLASSES, size=nodes))
    for name in ('src', 'dst'):  # Squares make a few nodes hubs.
        ends = draw.random(nodes * DEGREE)**(2 if name == 'src' else 1)
        np.save(folder / f'{name}.npy', (ends * nodes).astype(np.int64))
    x = np.lib.format.open_memmap(folder / 'x.npy', 'w+', np.float32,
                                  (nodes, FEATURES))
    for start in range(0, nodes, 100_000):
        draw.random(out=x[start:start + 100_000], dtype=np.float32)


def build(folder: Path) -> Callable:
    from torch_geometric.data import OnDiskGraph, Table

    return lambda: OnDiskGraph.from_tables(
        folder / 'graph', Table(x=folder / 'x.npy', y=folder / 'y.npy'),
        Table(src=folder / 'src.npy', dst=folder / 'dst.npy'))


def _loader(graph: Any, nodes: int) -> Any:
    from torch_geometric.loader import NeighborLoader

    return NeighborLoader(graph, FAN_OUTS,
                          torch.randperm(nodes)[:SEEDS], batch_size=BATCH_SIZE,
                          shuffle=True)


def _model() -> Any:
    from torch_geometric.nn import GraphSAGE

    return GraphSAGE(FEATURES, 64, len(FAN_OUTS), CLASSES)


def _epoch(graph: Any, nodes: int) -> Callable:
    loader, model = _loader(graph, nodes), _model()
    optimizer = torch.optim.Adam(model.parameters())
    for _ in loader:  # It warms the page cache.
        pass

    def epoch() -> None:
        for batch in loader:
            optimizer.zero_grad()
            out = model(batch.x, batch.edge_index)[:batch.batch_size]
            torch.nn.functional.cross_entropy(out,
                                              batch.y[:len(out)]).backward()
            optimizer.step()

    return epoch


def opening(folder: Path) -> Callable:
    from torch_geometric.data import OnDiskGraph

    return lambda: OnDiskGraph(folder / 'graph')


def opening_with_loader(folder: Path) -> Callable:
    return lambda: _loader(opening(folder)(), SEEDS)


def epoch_on_disk(folder: Path) -> Callable:
    graph = opening(folder)()
    return _epoch(graph, graph.to_data().num_nodes)


def epoch_in_memory(folder: Path) -> Callable:
    from torch_geometric.data import Data

    x, y, src, dst = (torch.from_numpy(np.load(folder / f'{name}.npy'))
                      for name in ('x', 'y', 'src', 'dst'))
    data = Data(x=x, y=y, edge_index=torch.stack([src, dst]))
    del src, dst
    return _epoch(data, len(x))


def inference(folder: Path) -> Callable:
    from torch_geometric.nn import layerwise_inference

    return lambda: layerwise_inference(_model().eval(),
                                       opening(folder)
                                       (), out=folder / 'y2.npy')


def measure(python: str, step: str, folder: Path) -> tuple[float, float]:
    """Returns the seconds, and the most anonymous memory in gigabytes."""
    process = subprocess.Popen(
        [python, __file__, step, str(folder)], stdout=subprocess.PIPE,
        cwd=folder, env=os.environ | {'PYTHONSAFEPATH': '1'})
    peak = 0
    while process.poll() is None:
        for line in Path(f'/proc/{process.pid}/status').read_text().split(
                '\n'):
            if line.startswith('RssAnon'):
                peak = max(peak, int(line.split()[1]) * 1024)
        time.sleep(0.01)
    if process.returncode != 0:
        sys.exit(f"The step '{step}' failed.")
    return json.loads(process.communicate()[0]), peak / 1e9


def main() -> None:
    parser = argparse.ArgumentParser('bench-large', description=__doc__)
    parser.add_argument('--peers', metavar='PYTHON',
                        help='a Python with PyG and pyg-lib')
    parser.add_argument('--nodes', type=int, default=NODES)
    parser.add_argument('--out', type=Path, default=Path('build/benchmark'))
    parser.add_argument('--publish', action='store_true',
                        help='write the table into the manual')
    args = parser.parse_args()

    args.out.mkdir(parents=True, exist_ok=True)
    lines = [
        '| nodes | edges | step | seconds | anonymous memory, GB |',
        '|---|---|---|---|---|'
    ]
    for nodes in (args.nodes // 10, args.nodes):
        steps = [(sys.executable, 'build', 'building')]
        if nodes == args.nodes:
            steps += [
                (sys.executable, name, name.replace('_', ' '))
                for name in ('opening', 'opening_with_loader', 'epoch_on_disk',
                             'inference', 'epoch_in_memory')
            ]
            steps += [(args.peers, 'epoch_in_memory',
                       'epoch in memory, stock with pyg-lib')] * bool(
                           args.peers)
        with tempfile.TemporaryDirectory(dir=args.out.resolve()) as folder:
            generate(Path(folder), nodes)
            for python, step, label in steps:
                seconds, memory = measure(python, step, Path(folder))
                lines.append(f'| {nodes:,} | {nodes * DEGREE:,} | {label} | '
                             f'{seconds:.3g} | {memory:.2f} |')
                print(lines[-1], flush=True)
    (args.out / 'large-graph.md').write_text('\n'.join(lines) + '\n')
    if args.publish:
        from benchmark.publish import PAGE, ROOT, replace_block

        replace_block(ROOT / PAGE, 'make bench-large', '\n'.join(lines))


if __name__ == '__main__':
    if sys.argv[1:2] and sys.argv[1] in globals():
        torch.manual_seed(0)
        torch.set_num_threads(1)
        work, started = globals()[sys.argv[1]](Path(
            sys.argv[2])), time.perf_counter()
        work()
        print(time.perf_counter() - started)
    else:
        main()
