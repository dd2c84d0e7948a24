r"""Starts kernels, and finds out whether they can be started."""
import functools
import os
from typing import Any

import torch
import triton
from torch import Tensor

from torch_geometric._ops.backends.triton.kernels import tiles
from torch_geometric._ops.dispatch.backends import Unusable
from torch_geometric._torch import in_memory

# Triton reads this as each kernel is defined.
IS_INTERPRETED = os.environ.get('TRITON_INTERPRET') == '1'
OPTIONS = dict(num_warps=4, enable_fp_fusion=True)

_TILE, _COLUMNS, _MOST_ROWS = 2048, 128, 32


def require_device() -> None:
    if not IS_INTERPRETED and torch.cuda.device_count() == 0:
        raise Unusable('it needs a GPU, or TRITON_INTERPRET=1')


@functools.cache
def why_cannot_launch(device_type: str) -> str | None:
    if device_type != 'cuda' and not (device_type == 'cpu' and IS_INTERPRETED):
        return 'it runs on CUDA alone'
    try:  # The first launch calls a C compiler.
        launch(tiles.probe, (1, ), torch.empty(1, device=device_type))
    except Exception as error:
        cause = f'{type(error).__name__}: {error}'.partition('\n')[0]
        return f'it cannot launch ({cause})'
    return None


def launch(kernel: Any, grid: tuple[int, ...], first: Tensor, *args: Any,
           **constants: Any) -> None:
    if 0 in grid:
        return
    given = [
        in_memory(x.detach()).contiguous() if isinstance(x, Tensor) else x
        for x in (first, *args)
    ]
    with torch.cuda.device_of(first):
        kernel[grid](*given, **constants, **OPTIONS)


def flat_tile(width: int) -> tuple[int, dict[str, int]]:
    r"""Returns how many programs share a row, and the tile of each."""
    columns = min(triton.next_power_of_2(width), _COLUMNS)
    return triton.cdiv(width, columns), dict(WIDTH=width, COLUMNS=columns,
                                             ROWS=_rows(columns))


def head_tile(heads: int, channels: int) -> tuple[int, dict[str, int]]:
    r"""The same, where a program needs all channels of its heads."""
    padded = triton.next_power_of_2(channels)
    group = min(triton.next_power_of_2(heads), max(_COLUMNS // padded, 1))
    return triton.cdiv(heads, group), dict(HEADS=heads, CHANNELS=channels,
                                           GROUP=group, PADDED=padded,
                                           ROWS=_rows(group * padded))


def _rows(columns: int) -> int:
    return min(max(_TILE // columns, 1), _MOST_ROWS)
