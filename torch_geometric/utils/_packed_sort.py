r"""Sorts indices and edges on the CPU, as single 64-bit words.

NumPy sorts words with vector instructions, many times as fast as it finds an
order. With its position in the low bits, a word carries that order along.
Each function returns :obj:`None` to leave a call to plain operations.
"""
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import torch
from torch import Tensor

from torch_geometric._torch import as_array, is_eager, is_watched

MIN_SIZE = 1024  # Below it, the calls cost more than the sort.
# Below it, PyTorch leaves equal keys in an order of its own, which stays.
MIN_SIZE_FOR_TIES = 2**15
_MIN_SIZE_FOR_THREAD = 2**17
_WORD = 63


def is_host_index(value: Any, dim: int) -> bool:
    r"""Whether it is a plain index on the CPU, which nothing follows."""
    return (type(value) is Tensor and is_eager(value) and value.is_cpu
            and value.dim() == dim and not is_watched()
            and value.dtype in (torch.int32, torch.int64))


def is_long_edge_list(value: Any) -> bool:
    return (is_host_index(value, 2) and value.size(0) == 2
            and value.size(1) >= MIN_SIZE)


def largest(array: np.ndarray) -> int:
    r"""Returns the maximum, to which a negative entry counts as too large."""
    value = int(array.view(f'u{array.itemsize}').max())
    return value if value < 2**(8 * array.itemsize - 1) else 2**64


def sort_index(index: Any) -> tuple[Tensor, Tensor] | None:
    r"""Returns :obj:`index.sort(stable=True)`."""
    if not is_host_index(index, 1) or index.numel() < MIN_SIZE_FOR_TIES:
        return None
    if (bits := largest(as_array(index)).bit_length()) > _WORD:
        return None
    values, order = _sort_stably(_words(len(index)).copy_(index), bits)
    # On the memory of an array, a tensor could not be resized.
    values = values.to(index.dtype, copy=True)
    return values, order.clone()


def sort_edges(edge_index: Any, num_nodes: Any, by_row: bool, *,
               with_order: bool, merge: bool = False,
               both_ways: bool = False) -> tuple[Tensor, Any, Any] | None:
    r"""Returns the sorted edges, their stable order if that is asked for, and,
    if some were merged, whether each in that order is the first of its kind.
    """
    if not is_long_edge_list(edge_index) or type(by_row) is not bool:
        return None
    if with_order and edge_index.size(1) < MIN_SIZE_FOR_TIES:
        return None
    top = largest(as_array(edge_index))
    size = top + 1 if num_nodes is None else num_nodes
    if type(size) is not int or not top < size <= 2**31:
        return None

    bits, count = top.bit_length(), edge_index.size(1)
    major, minor = (0, 1) if by_row else (1, 0)
    keys = _words(2 * count if both_ways else count)
    for part, ends in zip(keys.split(count), [(major, minor), (minor, major)],
                          strict=False):
        high = edge_index[ends[0]]
        high = high if high.dtype == torch.long else part.copy_(high)
        torch.add(edge_index[ends[1]], high, alpha=2**bits, out=part)
    del part, high  # They would keep the unmerged keys alive.

    order = is_first = None
    if with_order:
        keys, order = _sort_stably(keys, 2 * bits)
    else:
        _sort(keys.numpy(), torch.get_num_threads())
    if merge:
        array = keys.numpy()
        differs = np.ones(len(array), dtype=bool)
        np.not_equal(array[1:], array[:-1], out=differs[1:])
        if not differs.all():
            keys, is_first = map(torch.from_numpy, (array[differs], differs))
        del array

    out = edge_index.new_empty(2, len(keys))
    torch.bitwise_right_shift(keys, bits, out=out[major])
    torch.bitwise_and(keys, 2**bits - 1, out=out[minor])
    return out, order, is_first


def _words(count: int) -> Tensor:
    return torch.from_numpy(np.empty(count, dtype=np.int64))


def _sort_stably(keys: Tensor, bits: int) -> tuple[Tensor, Tensor]:
    r"""Overwrites the keys. Those that leave no room for a position are sorted
    in parts, from the lowest bits up.
    """
    low = (len(keys) - 1).bit_length()
    room = _WORD - low
    if bits <= room:
        order = _sort_with_positions(keys, low)
        return keys.bitwise_right_shift_(low), order

    order = _sort_with_positions(keys & (2**room - 1), low)
    for shift in range(room, bits, room):
        part = keys.gather(0, order).bitwise_right_shift_(shift)
        step = _sort_with_positions(part.bitwise_and_(2**room - 1), low)
        order = torch.gather(order, 0, step, out=part)
        del step
    return keys.gather(0, order), order


def _sort_with_positions(keys: Tensor, low: int) -> Tensor:
    order = torch.from_numpy(np.arange(len(keys), dtype=np.int64))
    torch.add(order, keys, alpha=2**low, out=keys)
    _sort(keys.numpy(), torch.get_num_threads())
    return torch.bitwise_and(keys, 2**low - 1, out=order)


def _sort(words: np.ndarray, threads: int) -> None:
    if threads < 2 or len(words) < 2 * _MIN_SIZE_FOR_THREAD:
        return words.sort()
    half = threads // 2
    middle = len(words) * half // threads
    words.partition(middle)
    with ThreadPoolExecutor(1) as pool:
        try:
            lower = pool.submit(_sort, words[:middle], half)
        except RuntimeError:  # No thread starts while Python shuts down.
            return words.sort()
        _sort(words[middle:], threads - half)
        lower.result()
