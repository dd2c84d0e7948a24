from typing import Any

from torch_geometric import corrections
from torch_geometric.nn.resolver import normalization_resolver
from torch_geometric.resolver import normalize_string

_WITHOUT_CHANNELS = ('graphsize', 'meansubtraction')


def norm_for_channels(query: Any, channels: int, **kwargs: Any) -> Any:
    r"""Resolves a normalization, some of which take no number of channels."""
    name = normalize_string(query) if isinstance(query, str) else ''
    name = name.removesuffix('norm')
    is_corrected = corrections._opted_in()
    if name in _WITHOUT_CHANNELS or (name == 'pair' and
                                     (is_corrected or 'scale' in kwargs)):
        return normalization_resolver(query, **kwargs)

    if name == 'pair':
        corrections._warn(
            is_corrected, "With norm='pair_norm', the number of channels "
            "becomes the scale of 'PairNorm'")
    return normalization_resolver(query, channels, **kwargs)
