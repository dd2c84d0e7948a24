r"""Reads the tables of a TU data set, and checks them against each other."""
import os.path as osp
import warnings

import fsspec
import torch
from torch import Tensor

from torch_geometric.io._formats.lines import Lines, read_text


class Tables:
    r"""The nodes come in the order of their graphs, whatever the files'."""
    def __init__(self, folder: str, prefix: str) -> None:
        self.folder, self.prefix = folder, prefix

        lines, batch = self._read('graph_indicator', torch.long, width=1)
        if len(lines) == 0:
            raise lines.error(0, 'the file is empty')
        batch = batch.view(-1) - 1
        # Graphs may be empty, but a number far too large is a mistake.
        most = max(2 * len(lines), 1_000_000)
        lines.refuse(((batch < 0) | (batch >= most)).numpy(),
                     f'expected the number of a graph, from 1 to {most}')

        lines, ends = self._read('A', torch.long, width=2)
        ends = ends - 1
        lines.refuse(((ends < 0) | (ends >= len(batch))).any(dim=1).numpy(),
                     f"expected nodes from 1 to {len(batch)}, the number of "
                     f"lines in '{prefix}_graph_indicator.txt'")
        lines.refuse((batch[ends[:, 0]] != batch[ends[:, 1]]).numpy(),
                     'the edge joins two graphs')

        self._order: Tensor | slice = slice(None)
        if (batch[1:] < batch[:-1]).any():
            batch, self._order = batch.sort(stable=True)
            ends = self._order.argsort()[ends]
        self.edge_index, self.batch = ends.t(), batch

    def read(self, name: str, dtype: torch.dtype | None = None) -> Tensor:
        lines, table = self._read(name, dtype)
        counts = {
            'node': len(self.batch),
            'edge': self.edge_index.size(1),
            'graph': int(self.batch[-1]) + 1,
        }
        level = name.partition('_')[0]
        if level == 'graph' and counts['graph'] != len(
                lines) == counts['node']:
            level = 'node'  # Some sets keep a target for each node there.
        count = counts[level]
        problem = (f"the file has {len(lines)} rows, but the set has {count} "
                   f"{level}s")
        if level == 'graph' and len(lines) > count:  # As in public sets.
            warnings.warn(lines.at(count, problem), stacklevel=3)
            table = table[:count]
        elif len(lines) != count:
            raise lines.error(count, f'{problem}. Is a file cut short?')
        if name in ('node_labels', 'edge_labels') and count > 0:
            most = max(count, 100_000)  # Each number gets a one-hot column.
            spread = table.double() - table.min(dim=0).values.double()
            lines.refuse((spread >= most).any(dim=1).numpy(),
                         f'expected labels that are less than {most} apart')
        return (table[self._order] if level == 'node' else table).squeeze(1)

    def _read(self, name: str, dtype: torch.dtype | None,
              width: int | None = None) -> tuple[Lines, Tensor]:
        path = osp.join(self.folder, f'{self.prefix}_{name}.txt')
        texts = read_text(path, fsspec.open).split('\n')
        lines = Lines.of(texts, path).without_blanks()
        table = lines.table(dtype, ',')
        if width is not None:
            if len(lines) > 0 and table.size(1) != width:
                raise lines.error(
                    0, f'expected {width} values (got {table.size(1)})')
            table = table.view(-1, width)
        return lines, table
