r"""Cuts a sampled batch into one bipartite graph for each layer."""
from dataclasses import dataclass
from typing import Any

from torch_geometric.data import Data, HeteroData


@dataclass
class Block:
    r"""The edges that one layer needs, and how many nodes they end at. For a
    :class:`~torch_geometric.data.HeteroData`, each field and each result is a
    dictionary by type.
    """
    edge_index: Any
    num_src_nodes: Any
    num_dst_nodes: Any

    def pair(self, x: Any) -> Any:
        r"""Returns the features of the sources and of the targets. With types,
        there is a pair for each edge type, as
        :class:`~torch_geometric.nn.conv.HeteroConv` takes them.
        """
        if not isinstance(self.edge_index, dict):
            return x[:self.num_src_nodes], self.dst(x)
        targets = self.dst(x)
        return {
            kind: (x[kind[0]][:self.num_src_nodes[kind[0]]], targets[kind[-1]])
            for kind in self.edge_index if kind[0] in x and kind[-1] in x
        }

    def dst(self, x: Any) -> Any:
        r"""Returns the rows of the targets, as a skip connection needs."""
        if not isinstance(self.edge_index, dict):
            return x[:self.num_dst_nodes]
        return {kind: x[kind][:self.num_dst_nodes[kind]] for kind in x}

    def edges(self, edge_attr: Any) -> Any:
        r"""Returns the rows of an attribute of the batch's edges."""
        if not isinstance(self.edge_index, dict):
            return edge_attr[:self.edge_index.size(1)]
        return {
            kind: value[:self.edge_index[kind].size(1)]
            for kind, value in edge_attr.items()
        }


def to_blocks(batch: Data | HeteroData) -> list[Block]:
    r"""Returns a :class:`Block` for each hop of a batch, from the outermost
    in. Each layer then computes only the rows that the next one reads, and the
    last one those of the seeds.

    .. code-block:: python

        x = batch.x
        for conv, block in zip(convs, to_blocks(batch), strict=True):
            x = conv(block.pair(x), block.edge_index).relu()

    Args:
        batch (Data or HeteroData): A batch of a
            :class:`~torch_geometric.loader.NeighborLoader` or a
            :class:`~torch_geometric.loader.LinkNeighborLoader`.
    """
    for stores, names in [(batch.node_stores, ['num_sampled_nodes']),
                          (batch.edge_stores,
                           ['num_sampled_edges', 'edge_index'])]:
        if not all(name in store for store in stores for name in names):
            raise ValueError(
                f"Blocks need {' and '.join(map(repr, names))}. Sample a "
                f"graph that has 'edge_index', with "
                f"\"subgraph_type='directional'\"")

    def by_type(stores: list, value_of: Any) -> Any:
        values = {store._key: value_of(store) for store in stores}
        return values.get(None, values)

    def block(hops: int) -> Block:
        return Block(
            by_type(
                batch.edge_stores,
                lambda s: s.edge_index[:, :sum(s.num_sampled_edges[:hops])]),
            by_type(batch.node_stores,
                    lambda s: sum(s.num_sampled_nodes[:hops + 1])),
            by_type(batch.node_stores,
                    lambda s: sum(s.num_sampled_nodes[:hops])))

    count = max(len(store.num_sampled_edges) for store in batch.edge_stores)
    return [block(hops) for hops in range(count, 0, -1)]
