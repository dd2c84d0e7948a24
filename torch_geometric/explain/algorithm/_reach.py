r"""Finds which layers and edges can reach a prediction."""
import torch
from torch import Tensor
from torch.nn import Module

from torch_geometric.nn import ChebConv, MessagePassing
from torch_geometric.nn._type_names import find_name
from torch_geometric.typing import EdgeType, NodeType


def count_hops(layer: MessagePassing) -> int:
    if isinstance(layer, ChebConv):
        return max(len(layer.lins) - 1, 1)
    counts = [getattr(layer, name, 1) for name in ('K', 'num_layers')]
    counts += getattr(layer, 'powers', [])
    return max([1, *(count for count in counts if isinstance(count, int))])


def edges_in_reach(index: int | Tensor | None, num_hops: int, flow: str,
                   x: dict[NodeType, Tensor],
                   edge_index: dict[EdgeType, Tensor]) -> dict:
    r"""Which type a model predicts is unknown, so each counts as a start."""
    if index is None:
        return dict.fromkeys(edge_index)
    reached, masks = {}, {}
    for node_type, value in x.items():
        nodes = torch.arange(len(value), device=value.device)
        start = torch.as_tensor(index, device=value.device).view(-1)
        start = start.nonzero() if start.dtype == torch.bool else start
        reached[node_type] = torch.isin(nodes, start)
    j, i = (0, -1) if flow == 'source_to_target' else (-1, 0)
    for _ in range(max(num_hops, 1)):
        masks = {
            key: reached[key[i]][edges[i]]
            for key, edges in edge_index.items()
        }
        for key, mask in masks.items():
            reached[key[j]][edge_index[key][j][mask]] = True
    return masks


def edge_type_of_layers(model: Module,
                        edge_types: list[EdgeType]) -> dict[Module, EdgeType]:
    out = {}
    # In a model of the user's, the longest type in a layer's name counts.
    for edge_type in sorted(edge_types, key=lambda key: len(''.join(key))):
        for name, module in model.named_modules():
            if _holds_in_order(name, edge_type):
                out[module] = edge_type
    for modules in model.modules():
        if isinstance(modules, torch.nn.ModuleDict):
            for edge_type in edge_types:
                if (key := find_name(modules, edge_type)) is not None:
                    out.update(dict.fromkeys(modules[key].modules(),
                                             edge_type))
    return out


def _holds_in_order(name: str, parts: EdgeType) -> bool:
    for part in parts:
        _, found, name = name.partition(part)
        if not found:
            return False
    return True
