r"""Picks and sorts nodes, edges and events by their time."""
import copy
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from torch_geometric.data._edit.batch import is_collated
from torch_geometric.data._edit.edges import select_edges
from torch_geometric.data._edit.nodes import select_nodes
from torch_geometric.data._edit.positions import from_start
from torch_geometric.data._edit.rows import as_positions, count_rows, take_rows
from torch_geometric.data._edit.schema import Levels
from torch_geometric.data._edit.slices import graph_by_graph


def select_by(store: Any, key: str, subset: Tensor) -> None:
    r"""Picks from the level that has the attribute :obj:`key`."""
    levels = Levels(store)
    if key in levels.nodes:
        select_nodes(store._parent(), {store._key: subset})
    elif key in levels.edges or (levels.num_edges is None
                                 and isinstance(store._key, tuple)):
        select_edges(store, subset)
    else:
        raise ValueError(f"'{key}' must have one entry for each node or for "
                         f"each edge (got {count_rows(store, key)} entries)")


def select_events(events: Any, index: Any) -> Any:
    out, store, size = copy.copy(events), events._store, events.num_events
    if isinstance(index, (int, np.integer)) or getattr(index, 'ndim', 1) == 0:
        start = from_start(index, size)
        index = slice(start, start + 1)
    elif isinstance(index, slice) and (index.step or 1) < 0:
        index = torch.tensor(range(size)[index], dtype=torch.long)
    elif not isinstance(index, slice):
        index = as_positions(index, size)

    for key, value in store.items():
        if key == 'edge_index' and value.shape == (2, size):
            out[key] = value[:, index]
        elif count_rows(store, key) == size:
            out[key] = (value[index] if isinstance(index, slice) else
                        take_rows(store, key, index))
    return out


def pick_events(events: Any, key: str, choose: Callable[[Tensor],
                                                        Tensor]) -> Any:
    r"""Picks by the times under :obj:`key`, if there are any."""
    if key not in events._store:
        return copy.copy(events)
    if is_collated(events):
        return graph_by_graph(events, lambda x: pick_events(x, key, choose))
    return select_events(events, choose(events[key]))


def time_key(events: Any, key: str = 'time') -> str:
    return 't' if key == 'time' and key not in events._store else key
