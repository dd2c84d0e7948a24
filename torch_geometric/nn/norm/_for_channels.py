from typing import Any

from torch.nn import Module

from torch_geometric import corrections
from torch_geometric.nn.resolver import normalization_resolver
from torch_geometric.resolver import normalize_string

_WITHOUT_CHANNELS = ('graphsize', 'meansubtraction', 'pair')


def norm_for_channels(owner: Module, query: Any, channels: int,
                      **kwargs: Any) -> Any:
    r"""Resolves a normalization, some of which take no number of channels."""
    name = normalize_string(query) if isinstance(query, str) else ''
    name = name.removesuffix('norm')
    if name not in _WITHOUT_CHANNELS:
        return normalization_resolver(query, channels, **kwargs)

    norm = normalization_resolver(query, **kwargs)
    if name == 'pair' and 'scale' not in kwargs:
        norm._stock_scale = float(channels)
        norm._set_formula(is_old=not norm._writes_key())
        owner.register_load_state_dict_pre_hook(
            corrections._keep_keys_unless_loaded)
    return norm
